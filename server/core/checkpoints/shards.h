// Checkpoints to which several ranks contribute.
#pragma once

#include "server/core/store/store.h"
#include "storage/tables/checkpoints.h"

namespace trackd {

// Adds `shard`, which has no id in the database, to the checkpoint that it belongs to, or starts
// one with it. Returns that checkpoint, saved.
StatusOr<db::Checkpoint> AddShard(Transaction& tx, db::Checkpoint shard);

// Makes the checkpoint complete if all its shards are in; else does nothing. InvalidArgument, and a
// notice, if they conflict.
Status JoinShards(Store& store, CheckpointId checkpoint);

}  // namespace trackd
