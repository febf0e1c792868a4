// Which of the calls that saved something at one step make up a checkpoint.
#pragma once

#include <span>
#include <vector>

#include "storage/tables/checkpoints.h"

namespace trackd {

struct CheckpointParts {
  // Oldest first, with the one that was asked about.
  std::vector<const db::Checkpoint*> current;
  // Earlier calls whose paths those have saved again.
  std::vector<const db::Checkpoint*> replaced;
};

// `calls` are those of one attempt at one step, oldest first, and `wanted` is one of them. They
// fall into rounds: a new one begins with a call that saves a path again, or gives a metric another
// value. The parts are the wanted call's round, and what that leaves of the rounds before it. A
// round with other values for its metrics is another model, as when a job gives no steps.
CheckpointParts FindParts(std::span<const db::Checkpoint* const> calls,
                          const db::Checkpoint& wanted);

}  // namespace trackd
