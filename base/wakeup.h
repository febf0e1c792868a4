#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <utility>

#include "base/clock.h"

namespace trackd {

// Lets one thread sleep until there is work. A Notify() before the Wait() is not lost.
class Wakeup {
 public:
  void Notify() {
    const std::lock_guard lock(mutex_);
    notified_ = true;
    changed_.notify_one();
  }

  // Returns when notified, when asked to stop, or after `timeout`.
  void Wait(const std::stop_token& stop, Seconds timeout) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, timeout, [this] { return notified_; });
    notified_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool notified_ = false;
};

// Sleeps for `duration`, or until asked to stop.
inline void Sleep(const std::stop_token& stop, Seconds duration) { Wakeup().Wait(stop, duration); }

}  // namespace trackd
