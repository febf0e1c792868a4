// How the runs of one process come to share an agent. The agent listens on a socket of its own, and
// the `track agent` that is started for a further run asks it there to adopt that run.
#pragma once

#include <string>

#include "client/spool/agent_socket.h"

namespace trackd {

// The name of that socket, for a run of the process that started this one. Runs have the same name
// only if an agent would treat them alike: they have the same spool, server, credentials and GPUs.
std::string AgentNameFor(const RunFolder& folder, const RunManifest& run);

// Returns whether the agent of that name now listens on the run's socket. It waits a second at
// most.
bool AskToAdopt(const std::string& agent_name, const RunFolder& run);

}  // namespace trackd
