#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/status.h"

namespace trackd {

// Connections that are opened when they are needed, and kept for as long as their IsIdle() holds.
// Thread-safe.
template <typename Connection>
class ConnectionPool {
 public:
  using Open = std::function<StatusOr<std::unique_ptr<Connection>>()>;
  // Gives the connection back when it goes. It must not outlive the pool.
  using Loan = std::unique_ptr<Connection, std::function<void(Connection*)>>;

  ConnectionPool(size_t most, Open open) : open_(std::move(open)), free_(most) {}

  // Waits while the most are lent.
  StatusOr<Loan> Borrow() {
    std::unique_ptr<Connection> connection = TakePlace();
    if (!connection || !connection->IsIdle()) {
      StatusOr<std::unique_ptr<Connection>> opened = open_();
      if (!opened.ok()) {
        GiveBack(nullptr);
        return opened.status();
      }
      connection = *std::move(opened);
    }
    return Loan(connection.release(),
                [this](Connection* lent) { GiveBack(std::unique_ptr<Connection>(lent)); });
  }

 private:
  // Null if the place has no connection yet.
  std::unique_ptr<Connection> TakePlace() {
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [this] { return free_ > 0; });
    --free_;
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  void GiveBack(std::unique_ptr<Connection> connection) {
    const bool keep = connection && connection->IsIdle();
    const std::lock_guard lock(mutex_);
    if (keep) idle_.push_back(std::move(connection));
    ++free_;
    returned_.notify_one();
  }

  const Open open_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Connection>> idle_;
  size_t free_;
};

}  // namespace trackd
