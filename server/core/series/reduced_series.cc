#include "server/core/series/reduced_series.h"

#include <algorithm>

#include "storage/formats/series/reduce.h"

namespace trackd {
namespace {

std::optional<int64_t> Horizon(const Roster& roster, const std::vector<db::Series>& ranks) {
  const std::map<int32_t, const db::Writer*> leaders = roster.Leaders();
  // A rank that has not come by the end never will. It may be a training of its own.
  const bool is_running = roster.ExperimentStatus() == v1::STATUS_RUNNING;
  for (int32_t rank = 0; is_running && rank < roster.WorldSize(); ++rank) {
    if (!leaders.contains(rank)) return std::nullopt;
  }
  int64_t horizon = INT64_MAX;
  for (const auto& [rank, leader] : leaders) {
    if (leader->status != v1::STATUS_RUNNING) continue;
    // A rank that has moved on with other tags has passed the step too.
    std::optional<int64_t> passed;
    if (leader->last_step && *leader->last_step > INT64_MIN) passed = *leader->last_step - 1;
    const auto own = std::ranges::lower_bound(
        ranks, rank, {}, [](const db::Series& series) { return series.name.rank; });
    if (own != ranks.end() && own->name.rank == rank) {
      passed = std::max(passed.value_or(INT64_MIN), own->summary.last_step);
    }
    if (!passed) return std::nullopt;
    horizon = std::min(horizon, *passed);
  }
  return horizon;
}

}  // namespace

StatusOr<std::optional<ReducedSeries>> ReducedSeries::Open(Transaction& tx,
                                                           const SeriesReader& reader,
                                                           ExperimentId experiment,
                                                           const db::ReducedTag& name) {
  ReducedSeries reduced(reader);
  ASSIGN_OR_RETURN(reduced.ranks_, db::ListSeriesAcrossRanks(tx, experiment, name.mode, name.tag));
  for (const db::Series& series : reduced.ranks_) {
    if (reduced.reduction_ == v1::REDUCTION_NONE) reduced.reduction_ = series.reduction;
  }
  if (reduced.reduction_ == v1::REDUCTION_NONE) return std::nullopt;
  for (db::Series& series : reduced.ranks_) RETURN_IF_ERROR(reader.Refresh(series));
  ASSIGN_OR_RETURN(const Roster roster, Roster::Load(tx, experiment));
  reduced.horizon_ = Horizon(roster, reduced.ranks_);
  for (const db::Writer& writer : roster.writers()) {
    if (writer.world_size == 0 || writer.world_size > reduced.ranks_.back().name.rank) continue;
    for (const db::Series& series : reduced.ranks_) {
      if (series.name.rank != writer.source.rank) continue;
      ASSIGN_OR_RETURN(const auto track, db::FindTrackStart(tx, series.id, writer.source.id));
      if (track) reduced.smaller_.push_back({reader.ToTrack(*track), writer.world_size});
    }
  }
  return reduced;
}

StatusOr<Columns> ReducedSeries::ReadEnd() const {
  int64_t from_step = horizon_.value_or(kFirstStep);
  for (const db::Series& series : ranks_) from_step = std::min(from_step, series.summary.last_step);
  StatusOr<Columns> end = Read(from_step);
  return end.ok() && end->empty() ? Read(kFirstStep) : end;
}

StatusOr<Columns> ReducedSeries::Read(int64_t from_step, int64_t to_step) const {
  if (!horizon_ || *horizon_ < from_step) return Columns();
  std::vector<Columns> curves;
  for (const db::Series& series : ranks_) {
    ASSIGN_OR_RETURN(Curve curve,
                     reader_->ReadCurve(series.id, from_step, reader_->acknowledged(), to_step));
    std::vector<Track> without_this_rank;
    for (const auto& [track, world_size] : smaller_) {
      if (world_size <= series.name.rank) without_this_rank.push_back(track);
    }
    curves.push_back(WithoutSuperseded(std::move(curve), without_this_rank, reader_->order()));
  }
  return Reduce(curves, reduction_, std::min(*horizon_, to_step));
}

}  // namespace trackd
