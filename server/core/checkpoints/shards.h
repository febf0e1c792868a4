// Checkpoints to which several ranks contribute.
#pragma once

#include "server/core/store/store.h"
#include "storage/tables/checkpoints.h"

namespace trackd {

// Adds `shard`, which has no database id yet, to the checkpoint that it belongs to, or creates that
// checkpoint. Saves and returns the checkpoint.
StatusOr<db::Checkpoint> AddShard(Transaction& tx, db::Checkpoint shard);

// Completes the checkpoint if all its shards have arrived, and otherwise does nothing. If the
// shards conflict, it records a notice and returns InvalidArgument.
Status JoinShards(Store& store, CheckpointId checkpoint);

}  // namespace trackd
