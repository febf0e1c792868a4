#pragma once

#include "base/clock.h"
#include "client/track/agent/system/gpus.h"

namespace trackd {

// Measures the resources that a process and its descendants use, from /proc. Not thread-safe.
class MachineMeter {
 public:
  explicit MachineMeter(int64_t pid) : pid_(pid), last_(Count()) {}

  // Rates cover the time since the last call, or since construction. Values that cannot be read are
  // left out.
  void Read(Readings& readings);

 private:
  // Returns the cumulative counters, each under the tag of its rate per second.
  Readings Count() const;

  const int64_t pid_;
  Readings last_;
  Stopwatch since_last_;
};

}  // namespace trackd
