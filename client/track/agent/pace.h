#pragma once

#include <mutex>
#include <utility>

#include "base/clock.h"
#include "client/spool/agent_socket.h"

namespace trackd {

// Makes the agent poll a run often while it is logging, and seldom while it is idle. Thread-safe.
class Pace {
 public:
  // Returns whether the run was idle until now.
  bool NoteActivity() {
    const std::lock_guard lock(mutex_);
    return std::exchange(since_activity_, {}).elapsed() >= kBriskFor;
  }

  bool IsBrisk() {
    const std::lock_guard lock(mutex_);
    return since_activity_.elapsed() < kBriskFor;
  }

 private:
  static constexpr Seconds kBriskFor = 1.5 * kActivityInterval;

  std::mutex mutex_;
  Stopwatch since_activity_;
};

}  // namespace trackd
