#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "client/spool/agent_socket.h"

namespace trackd {

// Makes the agent poll often while its job is logging, and seldom while it is idle. Thread-safe.
class Pace {
 public:
  void NoteActivity() {
    const std::lock_guard lock(mutex_);
    since_activity_.Restart();
    woken_.notify_all();
  }

  bool IsBrisk() {
    const std::lock_guard lock(mutex_);
    return WasActive();
  }

  // If the job is active, sleeps for `brisk`. Otherwise sleeps for `idle`, or until it becomes
  // active.
  void Rest(Seconds brisk, Seconds idle) {
    if (IsBrisk()) return std::this_thread::sleep_for(brisk);
    std::unique_lock lock(mutex_);
    woken_.wait_for(lock, std::max(brisk, idle), [this] { return WasActive(); });
  }

 private:
  bool WasActive() const { return since_activity_.elapsed() < 1.5 * kActivityInterval; }

  std::mutex mutex_;
  std::condition_variable woken_;
  Stopwatch since_activity_;
};

}  // namespace trackd
