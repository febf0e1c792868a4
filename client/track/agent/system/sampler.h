#pragma once

#include <atomic>

#include "base/clock.h"
#include "client/spool/spool.h"

namespace trackd {

// Measures the process of a run's first writer and its machine every `interval`, until it has
// ended, and spools the readings as that writer's events in kSystemMode. Their steps are the
// seconds since `origin`. While that is 0 they wait in memory: other steps would supersede earlier
// attempts.
void SampleSystem(const RunFolder& run, Seconds interval, const std::atomic<double>& origin);

}  // namespace trackd
