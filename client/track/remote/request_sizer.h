#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <type_traits>

#include "base/clock.h"

namespace trackd {

// Says how large a request or an answer may be, so that each takes about two seconds at most. On a
// slow link, those who wait then see progress, and heartbeats get through. Thread-safe.
class RequestSizer {
 public:
  // In bytes, and no more than `most`.
  int64_t Limit(int64_t most) {
    const std::lock_guard lock(mutex_);
    if (since_measured_.elapsed() > kForgetAfter) limit_ = std::min(limit_, kFirstLimit);
    return std::min(limit_, most);
  }

  // Makes a call that moves about `bytes`, and learns from it.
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
