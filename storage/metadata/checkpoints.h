// Queries on checkpoints.
#pragma once

#include <vector>

#include "storage/metadata/database.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {

StatusOr<bool> HasCheckpoint(Transaction& tx, std::string_view uid);

// `writer` is the writer's source. Does nothing if the checkpoint is there.
Status InsertCheckpoint(Transaction& tx, int64_t writer, const v1::Checkpoint& checkpoint);

// In no particular order.
StatusOr<std::vector<v1::Checkpoint>> ListCheckpoints(Transaction& tx, int64_t experiment);

}  // namespace trackd::db
