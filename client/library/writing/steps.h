#pragma once

#include <cstdint>
#include <optional>

#include "client/spool/agent_socket.h"

namespace trackd {

// Where automatic steps go on from.
struct PreviousStep {
  // None if the rank has logged nothing before, as far as is known.
  std::optional<int64_t> step;
  // False if an earlier attempt may have got further than is known here.
  bool certain = true;
};

// Combines what the server said in `greeting`, if it did, with what waits in the spool.
PreviousStep FindPreviousStep(const std::optional<AgentMessage>& greeting, const Path& spool,
                              const RunManifest& run, const WriterManifest& writer);

}  // namespace trackd
