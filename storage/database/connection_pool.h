#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/status.h"

namespace trackd {

// A pool of connections. They are opened on demand, and kept for as long as their IsIdle() is true.
// Thread-safe.
template <typename Connection>
class ConnectionPool {
 public:
  using Open = std::function<StatusOr<std::unique_ptr<Connection>>()>;
  // Returns the connection to the pool when it is destroyed. It must not outlive the pool.
  using Loan = std::unique_ptr<Connection, std::function<void(Connection*)>>;

  ConnectionPool(size_t most, Open open) : open_(std::move(open)), free_(most) {}

  // Waits while `most` connections are in use.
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
  // Reserves a slot in the pool. Returns null if the slot has no connection yet.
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
