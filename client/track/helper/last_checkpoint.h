#pragma once

#include "client/library/helper/protocol.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"

namespace trackd {

// Finds the checkpoint from which a job resumes, and restores it if asked to. Checkpoints that
// wait in the spool are delivered first if the job would otherwise start over.
StatusOr<ask::LastCheckpoint::Answer> FindLastCheckpoint(Remote& remote,
                                                         const ask::LastCheckpoint& job,
                                                         TaskReporter& reporter);

}  // namespace trackd
