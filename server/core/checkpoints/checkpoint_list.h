// The order of an experiment's checkpoints, and which are the latest and the best.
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

  // Leaves out those in the trash.
  static StatusOr<CheckpointList> Load(Transaction& tx, ExperimentId experiment);
  // Leaves out only those that a user has moved there.
  static StatusOr<CheckpointList> LoadUnremoved(Transaction& tx, ExperimentId experiment);

  // Complete or not, by attempt and then as written.
  const std::vector<db::Checkpoint>& all() const { return all_; }

  // The complete ones of a rank, and those with shards. By default the rank is the lowest that has
  // one with content, or else any.
  Choice OfRank(std::optional<int32_t> rank) const;

  // Those with a number for the primary metric, the best first. The metric and its goal are those
  // of the latest checkpoint that names any.
  Choice BestFirst(Choice choice) const;
  const std::string& primary_metric() const { return primary_metric_; }

  // Both pass over checkpoints that have only metrics, unless all do. Null if there is none.
  const db::Checkpoint* Latest(std::optional<int32_t> rank) const;
  const db::Checkpoint* Best(std::optional<int32_t> rank) const;

  // The complete ones with content that a rank, or all ranks in shards, saved at the step of
  // `checkpoint` in its attempt. Oldest first.
  Choice SavedWith(const db::Checkpoint& checkpoint, int32_t rank) const;

  // Those of that rank, by default of the checkpoint's own.
  CheckpointParts PartsOf(const db::Checkpoint& checkpoint,
                          std::optional<int32_t> rank = std::nullopt) const;

  // Whether one that was saved at that step in that attempt still lacks shards.
  bool LacksShardsAt(const db::Checkpoint& checkpoint) const;

  // Only if there is any checkpoint.
  const Roster& roster() const { return *roster_; }

 private:
  static StatusOr<CheckpointList> Arrange(Transaction& tx, ExperimentId experiment,
                                          std::vector<db::Checkpoint> all);
  void SortByAttempt();
  void ShareLoneMetrics();
  bool AreOfOneAttempt(const db::Checkpoint& a, const db::Checkpoint& b) const;

  std::optional<Roster> roster_;
  std::vector<db::Checkpoint> all_;
  // Places in all_.
  std::map<int64_t, std::vector<size_t>> by_step_;
  std::string primary_metric_;
  bool maximize_ = false;
};

// Those that have files or a reference, unless none has.
CheckpointList::Choice PreferContent(CheckpointList::Choice choice);

}  // namespace trackd
