// Queries on checkpoints, their shards, metrics and aliases.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/database/database.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {

struct Checkpoint {
  CheckpointId id = kNoCheckpoint;
  ExperimentId experiment = kNoExperiment;
  // The writer's source.
  SourceId writer = kNoSource;
  std::optional<int64_t> tree;
  bool complete = true;
  // It came back from the trash.
  bool restored = false;
  // A user, and not retention, has moved it to the trash.
  bool removed = false;
  bool purged = false;
  // An experiment that is not in the trash started from it.
  bool started_from = false;
  // Its `attempt` and `best` fields are not set.
  v1::Checkpoint info;

  bool has_content() const { return tree || !info.external_uri().empty(); }
  bool trashed() const { return info.trashed_at() > 0; }
};

// Sets `checkpoint.id`. Metrics and aliases are put separately.
Status InsertCheckpoint(Transaction& tx, Checkpoint& checkpoint);
// Saves the same fields as InsertCheckpoint except the id, the step and the shard count. Also saves
// `restored`, `removed` and trashed_at.
Status UpdateCheckpoint(Transaction& tx, const Checkpoint& checkpoint);

// Both also find a checkpoint that is in the trash or purged. NotFound: there is none.
StatusOr<Checkpoint> GetCheckpoint(Transaction& tx, CheckpointId id);
StatusOr<Checkpoint> GetCheckpoint(Transaction& tx, std::string_view uid);

// Lists the checkpoints that are not in the trash, in no particular order.
StatusOr<std::vector<Checkpoint>> ListCheckpoints(Transaction& tx, ExperimentId experiment);
// Also includes the checkpoints that retention has moved to the trash.
StatusOr<std::vector<Checkpoint>> ListUnremovedCheckpoints(Transaction& tx,
                                                           ExperimentId experiment);
// Includes the checkpoints in the trash.
StatusOr<std::vector<Checkpoint>> ListIncompleteCheckpoints(Transaction& tx,
                                                            ExperimentId experiment, int64_t step);

// The next four functions leave out purged checkpoints, and the first three also leave out
// everything in the trash. An empty project means any.
StatusOr<std::vector<Checkpoint>> FindCheckpointsByIdPrefix(Transaction& tx,
                                                            std::string_view project,
                                                            std::string_view prefix);
// The checkpoint that most recently got the alias comes first.
StatusOr<std::vector<Checkpoint>> FindCheckpointsByAlias(Transaction& tx, std::string_view project,
                                                         std::string_view alias);
// The projects in which FindCheckpointsByAlias finds a checkpoint.
StatusOr<std::vector<std::string>> ListProjectsWithAlias(Transaction& tx, std::string_view project,
                                                         std::string_view alias);
// Lists the checkpoints that were moved to the trash individually, not with their experiment.
StatusOr<std::vector<Checkpoint>> ListTrashedCheckpoints(Transaction& tx, std::string_view project);

Status PutCheckpointMetric(Transaction& tx, CheckpointId checkpoint, std::string_view name,
                           double value, bool replace);

// One rank's part of a checkpoint.
struct Shard {
  std::string uid;
  CheckpointId checkpoint = kNoCheckpoint;
  SourceId writer = kNoSource;
  // By the host's clock.
  double created_at = 0;
  // Unset if the shard has no files, or once the checkpoint is complete.
  std::optional<int64_t> tree;
  // The checkpoint gets these aliases once it is complete.
  std::vector<std::string> aliases;
};

Status InsertShard(Transaction& tx, const Shard& shard);
// The checkpoint that has the shard, if any.
StatusOr<CheckpointId> FindShard(Transaction& tx, std::string_view uid);
StatusOr<std::vector<Shard>> ListShards(Transaction& tx, CheckpointId checkpoint);
Status ReleaseShardTrees(Transaction& tx, CheckpointId checkpoint);

}  // namespace trackd::db
