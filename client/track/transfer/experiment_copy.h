#pragma once

#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// Sends an experiment to another store as its writers once did, so it may be repeated, and resumes.
// Of each log file it takes the newest version, and of the checkpoints the complete ones.
Status CopyExperiment(Remote& source, const v1::DescribeExperimentResponse& description,
                      Remote& target, Reporter& reporter);

}  // namespace trackd
