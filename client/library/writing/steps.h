#pragma once

#include <cstdint>
#include <optional>

#include "client/spool/agent_socket.h"

namespace trackd {

// The step from which automatic steps continue.
struct PreviousStep {
  // None if the rank has logged nothing before, as far as is known.
  std::optional<int64_t> step;
  // False if an earlier attempt may have got further than is known here.
  bool certain = true;
};

// Combines the server's answer in `greeting`, if there is one, with the points still in the spool.
PreviousStep FindPreviousStep(const std::optional<AgentMessage>& greeting, const Path& spool,
                              const RunManifest& run, const WriterManifest& writer);

}  // namespace trackd
