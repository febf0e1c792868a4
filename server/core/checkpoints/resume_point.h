// The checkpoint from which the ranks of a job go on together.
#pragma once

#include <cstdint>

#include "server/core/checkpoints/checkpoint_list.h"

namespace trackd {

// The latest checkpoint whose saving was not cut short, as the lowest rank that saves any has it.
// Every rank that saves checkpoints of its own must have one at its step, with all its parts. Null
// if there is none. `asker` is the source of the writer that wants to know, if any does.
const db::Checkpoint* FindResumePoint(const CheckpointList& list, SourceId asker = kNoSource);

// What a rank takes of that: the last that it saved at that step, else the point itself.
const db::Checkpoint& ShareOfRank(const CheckpointList& list, const db::Checkpoint& point,
                                  int32_t rank);

}  // namespace trackd
