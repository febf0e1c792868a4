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
  // A user has moved it to the trash, rather than retention.
  bool removed = false;
  bool purged = false;
  // An experiment that is not in the trash started from it.
  bool started_from = false;
  // Without `attempt` and `best`.
  v1::Checkpoint info;

  bool has_content() const { return tree || !info.external_uri().empty(); }
  bool trashed() const { return info.trashed_at() > 0; }
};

// Sets `checkpoint.id`. Metrics and aliases are put separately.
Status InsertCheckpoint(Transaction& tx, Checkpoint& checkpoint);
// Saves all that InsertCheckpoint does, `restored`, `removed` and trashed_at; but no id, step or
// shard count.
Status UpdateCheckpoint(Transaction& tx, const Checkpoint& checkpoint);

// Both also return one that is in the trash or purged. NotFound: there is none.
StatusOr<Checkpoint> GetCheckpoint(Transaction& tx, CheckpointId id);
StatusOr<Checkpoint> GetCheckpoint(Transaction& tx, std::string_view uid);

// Those that are not in the trash, in no particular order.
StatusOr<std::vector<Checkpoint>> ListCheckpoints(Transaction& tx, ExperimentId experiment);
// Also those that retention has moved to the trash.
StatusOr<std::vector<Checkpoint>> ListUnremovedCheckpoints(Transaction& tx,
                                                           ExperimentId experiment);
// Also those in the trash.
StatusOr<std::vector<Checkpoint>> ListIncompleteCheckpoints(Transaction& tx,
                                                            ExperimentId experiment, int64_t step);

// The next four leave out purged ones, and the first three all that is in the trash. An empty
// project means any.
StatusOr<std::vector<Checkpoint>> FindCheckpointsByIdPrefix(Transaction& tx,
                                                            std::string_view project,
                                                            std::string_view prefix);
// The one that got the alias last comes first.
StatusOr<std::vector<Checkpoint>> FindCheckpointsByAlias(Transaction& tx, std::string_view project,
                                                         std::string_view alias);
// The projects in which that finds any.
StatusOr<std::vector<std::string>> ListProjectsWithAlias(Transaction& tx, std::string_view project,
                                                         std::string_view alias);
// Those that are in the trash by themselves.
StatusOr<std::vector<Checkpoint>> ListTrashedCheckpoints(Transaction& tx, std::string_view project);

Status PutCheckpointMetric(Transaction& tx, CheckpointId checkpoint, std::string_view name,
                           double value, bool replace);

// Takes it from the experiment's checkpoint that had it.
Status PutAlias(Transaction& tx, const Checkpoint& checkpoint, std::string_view name, double now);
Status DeleteAlias(Transaction& tx, CheckpointId checkpoint, std::string_view name);

// One rank's part of a checkpoint.
struct Shard {
  std::string uid;
  CheckpointId checkpoint = kNoCheckpoint;
  SourceId writer = kNoSource;
  // By the host's clock.
  double created_at = 0;
  // None if it has no files, and once the checkpoint is complete.
  std::optional<int64_t> tree;
  // For the checkpoint, once that is complete.
  std::vector<std::string> aliases;
};

Status InsertShard(Transaction& tx, const Shard& shard);
// The checkpoint that has the shard, if any.
StatusOr<CheckpointId> FindShard(Transaction& tx, std::string_view uid);
StatusOr<std::vector<Shard>> ListShards(Transaction& tx, CheckpointId checkpoint);
Status ReleaseShardTrees(Transaction& tx, CheckpointId checkpoint);

}  // namespace trackd::db
