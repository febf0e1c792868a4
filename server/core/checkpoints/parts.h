// A job may save one checkpoint in several calls at one step. This decides which calls are its
// parts.
#pragma once

#include <span>
#include <vector>

#include "storage/tables/checkpoints.h"

namespace trackd {

struct CheckpointParts {
  // The parts, oldest first, including the call that was asked about.
  std::vector<const db::Checkpoint*> current;
  // Earlier calls whose paths the current parts have saved again.
  std::vector<const db::Checkpoint*> replaced;
};

// `calls` are the calls of one attempt at one step, oldest first, and `wanted` is one of them. They
// are divided into rounds. A new round begins with a call that saves a path again, or gives a
// metric a different value. The parts are the round of `wanted`, plus the calls of earlier rounds
// that were not replaced. An earlier round with different metric values is a different model, as
// happens when a job gives no steps, and is left out together with all rounds before it.
CheckpointParts FindParts(std::span<const db::Checkpoint* const> calls,
                          const db::Checkpoint& wanted);

}  // namespace trackd
