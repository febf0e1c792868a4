#pragma once

#include <condition_variable>
#include <mutex>

namespace trackd {

// Lets a few calls of one kind work at once, in the order in which they came, so that there is
// always room for calls of other kinds. Thread-safe.
class Gate {
 public:
  // Calls that would bring the weight of all that work or wait above `capacity` are turned away.
  Gate(uint64_t width, size_t capacity) : admitted_(width), capacity_(capacity) {}

  // Waits for its turn, which lasts while this lives.
  class Turn {
   public:
    Turn(Gate& gate, size_t weight) : gate_(gate), weight_(weight) {
      std::unique_lock lock(gate_.mutex_);
      granted_ = gate_.load_ + weight <= gate_.capacity_;
      if (!granted_) return;
      gate_.load_ += weight;
      gate_.moved_.wait(lock,
                        [this, ticket = gate_.tickets_++] { return ticket < gate_.admitted_; });
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      if (!granted_) return;
      const std::lock_guard lock(gate_.mutex_);
      gate_.load_ -= weight_;
      ++gate_.admitted_;
      gate_.moved_.notify_all();
    }

    bool granted() const { return granted_; }

   private:
    Gate& gate_;
    const size_t weight_;
    bool granted_ = false;
  };

 private:
  std::mutex mutex_;
  std::condition_variable moved_;
  uint64_t tickets_ = 0;
  // Tickets below this may work.
  uint64_t admitted_;
  size_t load_ = 0;
  const size_t capacity_;
};

}  // namespace trackd
