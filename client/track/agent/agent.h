#pragma once

#include "client/spool/spool.h"

namespace trackd {

// Starts the agent of a run. The agent delivers the run while it is written, and answers the
// library's requests. It continues in a separate process, so call this before any thread starts.
// Returns as soon as the agent listens. Does nothing if the run already has an agent.
//
// The agent also delivers what earlier jobs have left. It exits when everything is delivered, or
// when the run's processes are gone and nothing has been delivered for TRACKD_EXIT_TIMEOUT.
Status StartAgent(const RunFolder& run);

}  // namespace trackd
