#include "server/core/checkpoints/checkpoint_list.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "storage/tables/sources.h"

namespace trackd {

StatusOr<CheckpointList> CheckpointList::Load(Transaction& tx, ExperimentId experiment) {
  ASSIGN_OR_RETURN(std::vector<db::Checkpoint> all, db::ListCheckpoints(tx, experiment));
  return Arrange(tx, experiment, std::move(all));
}

StatusOr<CheckpointList> CheckpointList::LoadUnremoved(Transaction& tx, ExperimentId experiment) {
  ASSIGN_OR_RETURN(std::vector<db::Checkpoint> all, db::ListUnremovedCheckpoints(tx, experiment));
  return Arrange(tx, experiment, std::move(all));
}

StatusOr<CheckpointList> CheckpointList::Arrange(Transaction& tx, ExperimentId experiment,
                                                 std::vector<db::Checkpoint> all) {
  CheckpointList list;
  if (all.empty()) return list;
  list.all_ = std::move(all);
  ASSIGN_OR_RETURN(list.roster_, Roster::Load(tx, experiment));
  list.SortByAttempt();
  for (size_t place = 0; place < list.all_.size(); ++place) {
    const db::Checkpoint& checkpoint = list.all_[place];
    list.by_step_[checkpoint.info.step()].push_back(place);
    if (!checkpoint.complete || checkpoint.info.primary_metric().empty()) continue;
    list.primary_metric_ = checkpoint.info.primary_metric();
    list.maximize_ = checkpoint.info.maximize();
  }
  list.ShareLoneMetrics();
  const db::Checkpoint* best = list.Best(std::nullopt);
  for (db::Checkpoint& checkpoint : list.all_) checkpoint.info.set_best(&checkpoint == best);
  return list;
}

void CheckpointList::SortByAttempt() {
  // A writer's checkpoints stay in their sequence even if its clock was set back.
  std::ranges::sort(all_, {},
                    [](const db::Checkpoint& checkpoint) { return checkpoint.info.sequence(); });
  std::map<SourceId, double> writer_times;
  std::map<CheckpointId, std::pair<int32_t, double>> places;
  for (db::Checkpoint& checkpoint : all_) {
    const db::Writer& writer = roster_->WriterOf(checkpoint.writer);
    double& time = writer_times[checkpoint.writer];
    time = std::max(time, checkpoint.info.created_at() + writer.source.clock_offset);
    checkpoint.info.set_attempt(roster_->AttemptOf(writer));
    places[checkpoint.id] = {checkpoint.info.attempt(), time};
  }
  std::ranges::stable_sort(
      all_, {}, [&](const db::Checkpoint& checkpoint) { return places.at(checkpoint.id); });
}

// A call with only metrics says how good the files are that were saved just before or after it.
void CheckpointList::ShareLoneMetrics() {
  for (const auto& [step, places] : by_step_) {
    std::map<std::pair<int32_t, int32_t>, size_t> previous;  // By rank and attempt.
    for (const size_t place : places) {
      db::Checkpoint& call = all_[place];
      const auto [last, is_first] =
          previous.try_emplace({call.info.rank(), call.info.attempt()}, place);
      db::Checkpoint& before = all_[std::exchange(last->second, place)];
      if (is_first || before.has_content() == call.has_content()) continue;
      const auto& metrics = (call.has_content() ? before : call).info.metrics();
      (call.has_content() ? call : before)
          .info.mutable_metrics()
          ->insert(metrics.begin(), metrics.end());
    }
  }
}

bool CheckpointList::AreOfOneAttempt(const db::Checkpoint& a, const db::Checkpoint& b) const {
  if (roster_->WriterOf(a.writer).source.rank == roster_->WriterOf(b.writer).source.rank)
    return a.info.attempt() == b.info.attempt();
  return roster_->AreOfOneAttempt({a.writer, a.info.created_at()}, {b.writer, b.info.created_at()});
}

CheckpointList::Choice CheckpointList::SavedWith(const db::Checkpoint& checkpoint,
                                                 int32_t rank) const {
  Choice calls;
  for (const size_t place : by_step_.at(checkpoint.info.step())) {
    const db::Checkpoint& call = all_[place];
    if (call.complete && call.has_content() &&
        (call.info.rank() == rank || call.info.shard_count() > 0) &&
        AreOfOneAttempt(call, checkpoint))
      calls.push_back(&call);
  }
  return calls;
}

CheckpointParts CheckpointList::PartsOf(const db::Checkpoint& checkpoint,
                                        std::optional<int32_t> rank) const {
  const Choice calls = SavedWith(checkpoint, rank.value_or(checkpoint.info.rank()));
  if (std::ranges::count(calls, &checkpoint) == 0) return {.current = {&checkpoint}};
  return FindParts(calls, checkpoint);
}

bool CheckpointList::LacksShardsAt(const db::Checkpoint& checkpoint) const {
  return std::ranges::any_of(by_step_.at(checkpoint.info.step()), [&](size_t place) {
    return !all_[place].complete && AreOfOneAttempt(all_[place], checkpoint);
  });
}

CheckpointList::Choice CheckpointList::OfRank(std::optional<int32_t> rank) const {
  std::pair<bool, int32_t> first(true, INT32_MAX);
  for (const db::Checkpoint& checkpoint : all_) {
    if (checkpoint.complete)
      first = std::min(first, {!checkpoint.has_content(), checkpoint.info.rank()});
  }
  const int32_t lowest = first.second;
  Choice choice;
  for (const db::Checkpoint& checkpoint : all_) {
    const bool fits =
        checkpoint.info.rank() == rank.value_or(lowest) || checkpoint.info.shard_count() > 0;
    if (checkpoint.complete && fits) choice.push_back(&checkpoint);
  }
  return choice;
}

CheckpointList::Choice CheckpointList::BestFirst(Choice choice) const {
  const auto badness = [this](const db::Checkpoint* checkpoint) -> double {
    const auto found = checkpoint->info.metrics().find(primary_metric_);
    if (found == checkpoint->info.metrics().end()) return NAN;
    return maximize_ ? -found->second : found->second;
  };
  std::erase_if(choice,
                [&](const db::Checkpoint* checkpoint) { return std::isnan(badness(checkpoint)); });
  std::ranges::reverse(choice);
  std::ranges::stable_sort(choice, {}, badness);
  return choice;
}

const db::Checkpoint* CheckpointList::Latest(std::optional<int32_t> rank) const {
  const Choice choice = PreferContent(OfRank(rank));
  return choice.empty() ? nullptr : choice.back();
}

const db::Checkpoint* CheckpointList::Best(std::optional<int32_t> rank) const {
  const Choice choice = PreferContent(BestFirst(OfRank(rank)));
  return choice.empty() ? nullptr : choice.front();
}

CheckpointList::Choice PreferContent(CheckpointList::Choice choice) {
  if (std::ranges::any_of(choice, &db::Checkpoint::has_content)) {
    std::erase_if(choice,
                  [](const db::Checkpoint* checkpoint) { return !checkpoint->has_content(); });
  }
  return choice;
}

}  // namespace trackd
