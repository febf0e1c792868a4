#pragma once

#include "client/spool/spool.h"

namespace trackd {

// Gives a run an agent, which delivers the run while it is written, and answers the library's
// requests. If the process that started this one already has an agent with the same settings, that
// agent takes the run. A new agent continues in a separate process, so call this before any thread
// starts. Returns as soon as the agent listens. Does nothing if the run already has an agent.
//
// An agent also delivers what earlier jobs have left. It exits when everything is delivered, or
// when its runs' processes are gone and nothing has been delivered for TRACKD_EXIT_TIMEOUT.
Status StartAgent(const RunFolder& run);

}  // namespace trackd
