#include "server/core/series/series_writer.h"

#include <algorithm>
#include <span>

#include "server/core/series/hidden_points.h"
#include "storage/tables/experiments.h"
#include "storage/tables/points.h"
#include "storage/tables/deferred_summaries.h"

namespace trackd {
namespace {

// Readers of summaries go through a streak's points, so it is cut after this many of one series.
constexpr int64_t kLongestStreak = 128;
// With more points of a series at once, the work on its row does not matter.
constexpr size_t kDeepestInStreak = 16;

// With all its points in its summary, unless it is stale.
StatusOr<std::optional<db::Series>> FindCurrentSeries(Transaction& tx, const db::Source& source,
                                                      const db::SeriesName& name) {
  ASSIGN_OR_RETURN(std::optional<db::Series> found, db::FindSeries(tx, source.experiment, name));
  if (!found || found->last_source == source.id) return found;
  ASSIGN_OR_RETURN(const bool changed, db::EndStreak(tx, found->last_source));
  return changed ? db::FindSeries(tx, source.experiment, name) : std::move(found);
}

// None if the experiment, which has `count` series, has no room for it.
StatusOr<std::optional<db::Series>> FindOrCreateSeries(Transaction& tx, const db::Source& source,
                                                       const NewPoints& added, int64_t& count) {
  const int64_t experiment = source.experiment;
  ASSIGN_OR_RETURN(std::optional<db::Series> found, FindCurrentSeries(tx, source, added.name));
  if (found || count >= kMaxSeries) return found;
  ++count;
  db::SeriesName other_kind = added.name;
  other_kind.scalar = !other_kind.scalar;
  ASSIGN_OR_RETURN(const std::optional<db::Series> rival,
                   db::FindSeries(tx, experiment, other_kind));
  db::Series series{.experiment = experiment,
                    .name = added.name,
                    .shadowed = rival.has_value(),
                    .metadata = added.metadata,
                    .kind = added.kind};
  RETURN_IF_ERROR(db::InsertSeries(tx, series));
  return series;
}

void Renumber(const db::Series& series, std::vector<int64_t>& steps) {
  std::optional<int64_t> last;
  if (series.written > 0) last = series.summary.last_step;
  for (int64_t& step : steps) {
    if (last && step <= *last && *last < INT64_MAX) step = *last + 1;
    last = step;
  }
}

bool ContinuesCurve(const db::Series& series, int64_t source, const Columns& points) {
  const bool joins = series.written == 0 || (!series.stale && series.last_source == source &&
                                             points.steps.front() > series.summary.last_step);
  return joins && points.StepsRise();
}

// Whether a step lies beyond the checkpoint that the source resumed from, if it did.
bool IsNewStep(const db::Source& source, int64_t step) {
  return !source.resumed_step || step > *source.resumed_step;
}

void NoteNewSteps(const db::Source& source, std::span<const int64_t> steps, db::Track& track) {
  if (!source.resumed_step) return;
  for (const int64_t step : steps) {
    if (IsNewStep(source, step))
      track.min_new_step = std::min(step, track.min_new_step.value_or(step));
  }
}

// Keeps the track's lowest steps, and returns how often the points go back to the lowest.
StatusOr<int64_t> UpdateTrack(Transaction& tx, const db::Series& series, const db::Source& source,
                              const Columns& points) {
  std::optional<db::Track> known;
  if (series.written > 0) {
    ASSIGN_OR_RETURN(known, db::FindTrack(tx, series.id, source.id));
  }
  db::Track track = known.value_or(
      db::Track{series.id, source.id, points.positions.front(), points.steps.front()});
  int64_t start_overs = 0;
  int64_t previous =
      known && series.last_source == source.id ? series.summary.last_step : INT64_MIN;
  for (const int64_t step : points.steps) {
    if (step <= track.min_step && step < previous) ++start_overs;
    track.min_step = std::min(track.min_step, step);
    previous = step;
  }
  NoteNewSteps(source, points.steps, track);
  if (!known || track.min_step != known->min_step || track.min_new_step != known->min_new_step)
    RETURN_IF_ERROR(db::PutTrack(tx, track));
  return start_overs;
}

Status UpdateSeries(Transaction& tx, db::Series& series, const db::Source& source,
                    const NewPoints& added, Notices& notices) {
  const Columns& points = added.points;
  const bool continues = ContinuesCurve(series, source.id, points);
  if (!continues || series.written == 0 || !IsNewStep(source, series.summary.last_step)) {
    ASSIGN_OR_RETURN(const int64_t start_overs, UpdateTrack(tx, series, source, points));
    series.start_overs += start_overs;
  }
  series.stale = !continues;
  series.last_source = source.id;
  series.Extend(points);
  if (series.reduction == v1::REDUCTION_NONE) series.reduction = added.reduction;
  if (!continues) RETURN_IF_ERROR(WarnOfStepsThatDoNotRise(tx, series, source, notices));
  return db::UpdateSeries(tx, series);
}

bool ContinuesStreak(const db::Streak& streak, const db::Source& source,
                     const std::vector<NewPoints>& all) {
  // The id keeps writers that began together from ending their streaks together.
  const int64_t room = kLongestStreak - (source.tail_depth + source.id) % kLongestStreak;
  return std::ranges::equal(
      all, streak.members, [&](const NewPoints& added, const db::Streak::Member& member) {
        const std::vector<int64_t>& steps = added.points.steps;
        return added.name.tag == member.tag && added.name.mode == member.mode &&
               added.reduction == member.reduction && std::ssize(steps) < room &&
               steps.front() > source.newest_step && added.points.StepsRise();
      });
}

// The feed takes a streak's series for nothing but their names.
bool MayJoinStreak(const db::Series& series, const db::Source& source, const Columns& points) {
  return !source.from_file && IsNewStep(source, series.summary.last_step) && !series.stale &&
         !series.shadowed && series.metadata.empty() && points.size() <= kDeepestInStreak;
}

// Call it before the source's newest step moves on.
void CountSteps(const Batch& batch, db::Source& source) {
  if (source.distinct_steps > 1 || batch.empty()) return;
  const int64_t only =
      source.distinct_steps == 1 ? source.newest_step : batch.begin()->second.steps.front();
  const bool has_others = std::ranges::any_of(batch, [&](const auto& entry) {
    return std::ranges::count(entry.second.steps, only) < std::ssize(entry.second.steps);
  });
  source.distinct_steps = has_others ? 2 : 1;
}

// Updates the row of each series, and begins a streak if there is hope for one.
StatusOr<Batch> UpdateAllSeries(Transaction& tx, const db::Source& source,
                                std::vector<NewPoints> all, int64_t end, Notices& notices) {
  ASSIGN_OR_RETURN(const db::Experiment experiment, db::GetExperiment(tx, source.experiment));
  Batch batch;
  db::Streak streak{.since = end};
  // Saved once: in PostgreSQL, each update of a row slows the transaction's later reads of it.
  int64_t count = experiment.series_count;
  for (NewPoints& added : all) {
    ASSIGN_OR_RETURN(std::optional<db::Series> found, FindOrCreateSeries(tx, source, added, count));
    if (!found) {
      RETURN_IF_ERROR(notices.Loss(fmt::format(
          "new tags are not stored: the experiment has {} series, the most that it can; keep steps "
          "and other counters out of tags",
          kMaxSeries)));
      continue;
    }
    db::Series& series = *found;
    if (experiment.info.renumber_steps()) Renumber(series, added.points.steps);
    RETURN_IF_ERROR(UpdateSeries(tx, series, source, added, notices));
    if (MayJoinStreak(series, source, added.points))
      streak.members.push_back({series.id, added.reduction, added.name.mode, added.name.tag});
    batch[series.id] = std::move(added.points);
  }
  if (count != experiment.series_count)
    RETURN_IF_ERROR(db::SetSeriesCount(tx, experiment.id, count));
  if (streak.members.size() == all.size()) RETURN_IF_ERROR(db::InsertStreak(tx, source.id, streak));
  return batch;
}

}  // namespace

Status WritePoints(Transaction& tx, db::Source& source, std::vector<NewPoints> all, int64_t end,
                   Notices& notices) {
  std::erase_if(all, [](const NewPoints& added) { return added.points.empty(); });
  ASSIGN_OR_RETURN(const std::optional<db::Streak> streak, db::FindStreak(tx, source.id));
  Batch batch;
  if (streak && ContinuesStreak(*streak, source, all)) {
    for (size_t i = 0; i < all.size(); ++i)
      batch[streak->members[i].series] = std::move(all[i].points);
  } else if (!all.empty()) {
    if (streak) RETURN_IF_ERROR(db::EndStreak(tx, source.id).status());
    ASSIGN_OR_RETURN(batch, UpdateAllSeries(tx, source, std::move(all), end, notices));
  }
  const bool had_one_step = source.distinct_steps == 1;
  CountSteps(batch, source);
  RETURN_IF_ERROR(db::AppendPoints(tx, source, batch, end));
  if (!had_one_step || source.distinct_steps == 1) return OkStatus();
  // Its earlier points now supersede more than their own step.
  ASSIGN_OR_RETURN(const bool is_shared, db::HasOtherSource(tx, source));
  return is_shared ? ReorderRank(tx, source.experiment, source.rank) : OkStatus();
}

Status SetResumedStep(Transaction& tx, int64_t experiment, const std::set<std::string>& owners,
                      int64_t step) {
  ASSIGN_OR_RETURN(std::vector<db::Source> sources, db::ListSources(tx, experiment));
  for (db::Source& source : sources) {
    if (!owners.contains(source.owner) || source.resumed_step == step) continue;
    source.resumed_step = step;
    RETURN_IF_ERROR(db::UpdateSource(tx, source));
    if (source.mark == 0) continue;
    ASSIGN_OR_RETURN(auto tracks, db::ListTracksOfSource(tx, experiment, source.id));
    for (db::Track& track : tracks) {
      ASSIGN_OR_RETURN(const Columns points,
                       db::ReadTrack(tx, track.series, source.id, INT64_MAX, INT64_MIN));
      track.min_new_step.reset();
      NoteNewSteps(source, points.steps, track);
      RETURN_IF_ERROR(db::PutTrack(tx, track));
    }
    RETURN_IF_ERROR(ReorderRank(tx, experiment, source.rank));
  }
  return db::TouchExperiment(tx, experiment);
}

Status ReorderRank(Transaction& tx, int64_t experiment, int32_t rank) {
  RETURN_IF_ERROR(db::EndStreaksOfRank(tx, experiment, rank));
  return db::MarkSharedSeriesStale(tx, experiment, rank);
}

}  // namespace trackd
