#pragma once

#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// Copies an experiment to another store by replaying what its writers sent. The copy can therefore
// be repeated, and resumes where it stopped. It includes only the newest version of each log file,
// and only complete checkpoints.
Status CopyExperiment(Remote& source, const v1::DescribeExperimentResponse& description,
                      Remote& target, Reporter& reporter);

}  // namespace trackd
