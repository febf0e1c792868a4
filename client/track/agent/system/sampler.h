#pragma once

#include <atomic>

#include "base/clock.h"
#include "client/spool/spool.h"

namespace trackd {

// Measures the process of a run's first writer and its machine every `interval`, until that process
// ends. The readings are spooled as that writer's events in kSystemMode. Their steps are the
// seconds since `origin`. While `origin` is 0, they are held in memory, because any other steps
// would supersede those of earlier attempts.
void SampleSystem(const RunFolder& run, Seconds interval, const std::atomic<double>& origin);

}  // namespace trackd
