#pragma once

#include <functional>
#include <string_view>

#include "base/clock.h"
#include "base/status.h"

namespace trackd {

// A call that has been answered, for metrics.
struct CallRecord {
  std::string_view name;
  StatusCode code = StatusCode::kOk;
  Seconds took{};
  // Both are 0 unless it succeeded. Points that were sent again count again.
  size_t request_bytes = 0;
  size_t points = 0;
};

// Called on many threads.
using CallObserver = std::function<void(const CallRecord&)>;

}  // namespace trackd
