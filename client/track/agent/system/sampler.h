#pragma once

#include <deque>
#include <optional>

#include "base/clock.h"
#include "client/spool/event_spool.h"
#include "client/spool/spool.h"
#include "client/track/agent/system/machine.h"

namespace trackd {

// Measures the process of a run's first writer and its machine, until that process ends. The
// readings are spooled as that writer's events in kSystemMode. Not thread-safe.
class SystemSampler {
 public:
  SystemSampler(RunFolder run, Seconds interval);

  // The first call only starts the meters. Returns when to call again, or nothing at the end.
  //
  // The steps are the seconds since `origin`. While that is 0, readings are held in memory, because
  // any other steps would supersede those of earlier attempts.
  std::optional<Seconds> Sample(double origin);

 private:
  struct Subject {
    ProcessId process;
    MachineMeter machine;
    EventSpool spool;
  };

  const RunFolder run_;
  const Seconds interval_;
  std::optional<Subject> subject_;
  // With their wall times.
  std::deque<std::pair<double, Readings>> waiting_;
};

}  // namespace trackd
