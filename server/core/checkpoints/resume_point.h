// The resume point is the checkpoint from which all ranks of a job resume together.
#pragma once

#include <cstdint>

#include "server/core/checkpoints/checkpoint_list.h"

namespace trackd {

// Returns the latest checkpoint that was saved completely, or null. It is the copy of the lowest
// rank that saves checkpoints. Every rank that saves its own checkpoints must have one at that
// step, with all its parts. `asker` is the source of the writer that is asking, if any.
const db::Checkpoint* FindResumePoint(const CheckpointList& list, SourceId asker = kNoSource);

// Returns the checkpoint that `rank` resumes from: the last one that it saved at the step of
// `point`, or else `point` itself.
const db::Checkpoint* ShareOfRank(const CheckpointList& list, const db::Checkpoint* point,
                                  int32_t rank);

}  // namespace trackd
