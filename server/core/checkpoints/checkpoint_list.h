// An experiment's checkpoints in order, and which of them are the latest and the best. A checkpoint
// "has content" if it has files or an external reference, and not only metrics.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/core/checkpoints/parts.h"
#include "server/core/experiments/roster.h"
#include "storage/tables/checkpoints.h"

namespace trackd {

class CheckpointList {
 public:
  using Choice = std::vector<const db::Checkpoint*>;

  // Leaves out the checkpoints in the trash.
  static StatusOr<CheckpointList> Load(Transaction& tx, ExperimentId experiment);
  // Leaves out only the checkpoints that a user has moved to the trash.
  static StatusOr<CheckpointList> LoadUnremoved(Transaction& tx, ExperimentId experiment);

  // All checkpoints, complete or not, sorted by attempt and then in the order written.
  const std::vector<db::Checkpoint>& all() const { return all_; }

  // Returns the complete checkpoints of `rank`, and the complete sharded ones. The default rank is
  // the lowest that has a checkpoint with content, or else the lowest that has any.
  Choice OfRank(std::optional<int32_t> rank) const;

  // Returns the checkpoints in `choice` that have a number for the primary metric, best first. The
  // metric and its goal come from the latest checkpoint that names one.
  Choice BestFirst(Choice choice) const;
  const std::string& primary_metric() const { return primary_metric_; }

  // Both skip checkpoints that have only metrics, unless all do. They return null if there is none.
  const db::Checkpoint* Latest(std::optional<int32_t> rank) const;
  const db::Checkpoint* Best(std::optional<int32_t> rank) const;

  // Returns the complete checkpoints with content that were saved at the same step and in the same
  // attempt as `checkpoint`, either by `rank` or as shards. Oldest first.
  Choice SavedWith(const db::Checkpoint& checkpoint, int32_t rank) const;

  // Returns the checkpoint's parts that `rank` saved. The default is the checkpoint's own rank.
  CheckpointParts PartsOf(const db::Checkpoint& checkpoint,
                          std::optional<int32_t> rank = std::nullopt) const;

  // Whether a checkpoint of the same step and attempt as `checkpoint` still lacks shards.
  bool LacksShardsAt(const db::Checkpoint& checkpoint) const;

  // Call this only if the list has a checkpoint.
  const Roster& roster() const { return *roster_; }

 private:
  static StatusOr<CheckpointList> Arrange(Transaction& tx, ExperimentId experiment,
                                          std::vector<db::Checkpoint> all);
  void SortByAttempt();
  void ShareLoneMetrics();
  bool AreOfOneAttempt(const db::Checkpoint& a, const db::Checkpoint& b) const;

  std::optional<Roster> roster_;
  std::vector<db::Checkpoint> all_;
  // Indexes into all_.
  std::map<int64_t, std::vector<size_t>> by_step_;
  std::string primary_metric_;
  bool maximize_ = false;
};

// Returns the checkpoints in `choice` that have content, or all of them if none has.
CheckpointList::Choice PreferContent(CheckpointList::Choice choice);

}  // namespace trackd
