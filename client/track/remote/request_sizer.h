#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <type_traits>

#include "base/clock.h"

namespace trackd {

// Chooses the size of requests and responses, so that each takes at most about two seconds. On a
// slow connection, waiting callers then see progress, and heartbeats get through. Thread-safe.
class RequestSizer {
 public:
  // Returns the size for the next request, in bytes, and no more than `most`.
  int64_t Limit(int64_t most) {
    const std::lock_guard lock(mutex_);
    if (since_measured_.elapsed() > kForgetAfter) limit_ = std::min(limit_, kFirstLimit);
    return std::min(limit_, most);
  }

  // Makes a call that transfers about `bytes`, and adjusts the limit by how long it took.
  template <typename Call>
  std::invoke_result_t<Call> Measure(int64_t bytes, Call call) {
    const Stopwatch calling;
    auto result = call();
    if (result.ok() && bytes >= kLowestLimit / 2) Note(bytes, calling.elapsed());
    return result;
  }

 private:
  static constexpr Seconds kAim{2};
  static constexpr Seconds kForgetAfter{30};
  static constexpr int64_t kLowestLimit = 32 << 10;
  static constexpr int64_t kFirstLimit = 128 << 10;
  // Buffers on the way make a short transfer look faster than the link is.
  static constexpr double kFastestGrowth = 16;

  void Note(int64_t bytes, Seconds took) {
    const std::lock_guard lock(mutex_);
    const auto fitting =
        static_cast<int64_t>(static_cast<double>(bytes) * std::min(kAim / took, kFastestGrowth));
    limit_ = took > kAim ? std::max(fitting, kLowestLimit) : std::max(fitting, limit_);
    if (fitting * 2 > limit_) since_measured_.Restart();
  }

  std::mutex mutex_;
  int64_t limit_ = kFirstLimit;
  Stopwatch since_measured_;
};

}  // namespace trackd
