#pragma once

#include "base/clock.h"
#include "client/track/agent/system/gpus.h"

namespace trackd {

// What a process and its descendants use of their machine, as /proc tells. Not thread-safe.
class MachineMeter {
 public:
  explicit MachineMeter(int64_t pid) : pid_(pid), last_(Count()) {}

  // Rates are over the time since the last call, or the construction. What cannot be read is left
  // out.
  void Read(Readings& readings);

 private:
  // Totals that only rise, each under the tag of its rate per second.
  Readings Count() const;

  const int64_t pid_;
  Readings last_;
  Stopwatch since_last_;
};

}  // namespace trackd
