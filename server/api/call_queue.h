#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace trackd {

// Lets a few calls of one kind work at once, in the order in which they came. Thread-safe.
class CallQueue {
 public:
  struct Limits {
    // How many calls work at once.
    uint64_t working = 1;
    // For the calls that work or wait, together. One that would exceed either is turned away.
    size_t calls = SIZE_MAX;
    size_t bytes = SIZE_MAX;
  };

  explicit CallQueue(Limits limits) : limits_(limits), admitted_(limits.working) {}

  // Its constructor waits until the call may work, which it may until this is destroyed.
  class Slot {
   public:
    Slot(CallQueue& queue, size_t bytes) : queue_(queue), bytes_(bytes) {
      std::unique_lock lock(queue_.mutex_);
      granted_ =
          queue_.calls_ < queue_.limits_.calls && queue_.bytes_ + bytes <= queue_.limits_.bytes;
      if (!granted_) return;
      ++queue_.calls_;
      queue_.bytes_ += bytes;
      queue_.moved_.wait(lock,
                         [this, ticket = queue_.tickets_++] { return ticket < queue_.admitted_; });
    }
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() {
      if (!granted_) return;
      const std::lock_guard lock(queue_.mutex_);
      --queue_.calls_;
      queue_.bytes_ -= bytes_;
      ++queue_.admitted_;
      queue_.moved_.notify_all();
    }

    // False if the call was turned away.
    bool granted() const { return granted_; }

   private:
    CallQueue& queue_;
    const size_t bytes_;
    bool granted_ = false;
  };

 private:
  const Limits limits_;
  std::mutex mutex_;
  std::condition_variable moved_;
  uint64_t tickets_ = 0;
  // Tickets below this may work.
  uint64_t admitted_;
  size_t calls_ = 0;
  size_t bytes_ = 0;
};

}  // namespace trackd
