#pragma once

#include "client/spool/spool.h"

namespace trackd {

// Becomes the agent of a run: delivers it while it is written, and answers the library's questions.
// Returns as soon as the agent listens, which is then a process of its own; so call it before any
// thread starts. Does nothing if the run has an agent.
//
// The agent also delivers what earlier jobs have left. It exits when all is delivered, or when the
// run's processes are gone and nothing has been delivered for TRACKD_EXIT_TIMEOUT.
Status StartAgent(const RunFolder& run);

}  // namespace trackd
