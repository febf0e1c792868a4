#include "server/core/series/series_reader.h"

#include <algorithm>

#include "server/core/experiments/roster.h"
#include "storage/tables/deferred_summaries.h"
#include "storage/tables/points.h"

namespace trackd {

StatusOr<SeriesReader> SeriesReader::Open(Transaction& tx, ExperimentId experiment) {
  ASSIGN_OR_RETURN(const std::vector<db::Source> sources, db::ListSources(tx, experiment));
  return SeriesReader(tx, sources);
}

SeriesReader::SeriesReader(Transaction& tx, const std::vector<db::Source>& sources)
    : tx_(&tx), order_(OrderSources(sources)) {
  for (const db::Source& source : sources) {
    sources_[source.id] = source;
    acknowledged_[source.id] = source.acknowledged_position;
  }
}

int32_t SeriesReader::LowestRank() const {
  int32_t lowest = sources_.empty() ? 0 : INT32_MAX;
  for (const auto& [id, source] : sources_) lowest = std::min(lowest, source.rank);
  return lowest;
}

Track SeriesReader::ToTrack(const db::TrackStart& stored) const {
  const db::Source& from = source(stored.source);
  return {.source = from.id,
          .from_file = from.from_file,
          .first_position = stored.first_position,
          .min_step = stored.min_step,
          .supersedes_from = from.steps.SupersedesFrom(stored.min_step, stored.min_new_step),
          .clock_offset = from.clock_offset,
          .points_of = stored.points_of};
}

StatusOr<std::vector<Track>> SeriesReader::Tracks(SeriesId series,
                                                  const Positions& positions) const {
  ASSIGN_OR_RETURN(const std::vector<db::TrackStart> stored,
                   db::ListTrackStartsOfSeries(*tx_, series));
  std::vector<Track> tracks;
  for (const db::TrackStart& track : stored) {
    const auto position = positions.find(track.source);
    if (position == positions.end() || position->second < track.first_position) continue;
    tracks.push_back(ToTrack(track));
  }
  std::ranges::sort(tracks, {},
                    [this](const Track& track) { return order_.PlaceOf(track.source); });
  return tracks;
}

StatusOr<Curve> SeriesReader::ReadCurve(SeriesId series, int64_t from_step,
                                        const Positions& positions, int64_t to_step) const {
  return Resolve(series, positions, {from_step, to_step}, /*counts=*/false, nullptr);
}

StatusOr<Columns> SeriesReader::ReadWindow(SeriesId series, const Window& window,
                                           bool& thinned) const {
  int64_t left_out = 0;
  ASSIGN_OR_RETURN(Curve curve,
                   Resolve(series, acknowledged_, window, /*counts=*/false, &left_out));
  if (left_out > 0) thinned = true;
  if (!curve.points.empty() && curve.points.steps.back() > window.to_step)
    curve.points.KeepSteps(window.from_step, window.to_step);
  return std::move(curve.points);
}

StatusOr<Curve> SeriesReader::Resolve(SeriesId series, const Positions& positions,
                                      const Window& window, bool counts, int64_t* left_out) const {
  ASSIGN_OR_RETURN(const std::vector<Track> tracks, Tracks(series, positions));
  const std::vector<std::optional<int64_t>> cuts = SupersededFrom(tracks, order_);
  const std::vector<StepRange> unshared = UnsharedSteps(tracks, cuts);

  std::vector<Columns> written(tracks.size());
  for (size_t i = 0; i < tracks.size(); ++i) {
    if (cuts[i] && *cuts[i] <= std::max(window.from_step, tracks[i].min_step)) continue;
    const db::Thinning thinning{window.to_step, window.stretches, cuts[i].value_or(INT64_MAX),
                                unshared[i], counts};
    ASSIGN_OR_RETURN(written[i], ReadTrack(series, tracks[i], positions.at(tracks[i].source),
                                           window.from_step, thinning, left_out));
  }
  return ResolveTimeline(tracks, std::move(written), order_, window.from_step);
}

StatusOr<int64_t> SeriesReader::CountPointsFrom(SeriesId series, int64_t from_step,
                                                const Positions& positions) const {
  ASSIGN_OR_RETURN(const std::vector<Track> tracks, Tracks(series, positions));
  const std::vector<std::optional<int64_t>> cuts = SupersededFrom(tracks, order_);
  int64_t count = 0;
  for (size_t i = 0; i < tracks.size(); ++i) {
    const int64_t cut = cuts[i].value_or(INT64_MAX);
    if (cut <= std::max(from_step, tracks[i].min_step)) continue;
    ASSIGN_OR_RETURN(const Columns rest,
                     ReadTrack(series, tracks[i], positions.at(tracks[i].source), from_step,
                               {.stretches = Stretches(), .cut = cut, .counts = true}, &count));
    count += std::ranges::count_if(rest.steps,
                                   [&](int64_t step) { return step >= from_step && step < cut; });
  }
  return count;
}

StatusOr<Columns> SeriesReader::ReadAll(SeriesId series) const {
  ASSIGN_OR_RETURN(const std::vector<Track> tracks, Tracks(series, acknowledged_));
  Columns all;
  for (const Track& track : tracks) {
    ASSIGN_OR_RETURN(const Columns written, ReadTrack(series, track, acknowledged_.at(track.source),
                                                      kFirstStep, {}, nullptr));
    all.Append(written);
  }
  return all;
}

StatusOr<Columns> SeriesReader::ReadTrack(SeriesId series, const Track& track, int64_t until,
                                          int64_t from_step, db::Thinning thinning,
                                          int64_t* left_out) const {
  const db::Source& from = source(track.source);
  if (from_step > from.last_shown_step) return Columns();
  thinning.to_step = std::min(thinning.to_step, from.last_shown_step);
  ASSIGN_OR_RETURN(Columns written, db::ReadTrack(*tx_, track.points_of.value_or(series),
                                                  from.points_of.value_or(from.id), until,
                                                  from_step, thinning, left_out));
  if (from.is_inherited()) written.KeepSteps(kFirstStep, from.last_shown_step);
  return written;
}

StatusOr<db::PointsPage> SeriesReader::ReadPointsAfter(SourceId id, int64_t after, int64_t until,
                                                       size_t enough) const {
  const db::Source& from = source(id);
  ASSIGN_OR_RETURN(db::PointsPage page,
                   db::ReadPointsAfter(*tx_, from.points_of.value_or(id), after, until, enough));
  if (!from.is_inherited()) return page;
  Batch stored = std::exchange(page.batch, {});
  ASSIGN_OR_RETURN(const auto tracks, db::ListTrackStartsOfSource(*tx_, from.experiment, id));
  for (const db::TrackStart& track : tracks) {
    Columns& points = stored[track.points_of.value_or(track.series)];
    points.KeepSteps(kFirstStep, from.last_shown_step);
    if (!points.empty()) page.batch[track.series] = std::move(points);
  }
  return page;
}

Status SeriesReader::AddDeferredPoints(db::Series& series) const {
  if (!deferred_points_.contains(series.last_source)) {
    ASSIGN_OR_RETURN(deferred_points_[series.last_source],
                     db::ReadDeferredPoints(*tx_, series.last_source));
  }
  const Batch& batch = deferred_points_.at(series.last_source);
  if (const auto points = batch.find(series.id); points != batch.end())
    series.Extend(points->second);
  return OkStatus();
}

Status SeriesReader::Refresh(db::Series& series) const {
  if (!series.stale) return AddDeferredPoints(series);
  // An outline has all that a summary needs of a block, apart from the number of its points.
  int64_t left_out = 0;
  ASSIGN_OR_RETURN(const Curve curve, Resolve(series.id, acknowledged_, {.stretches = Stretches()},
                                              /*counts=*/true, &left_out));
  series.summary = {.count = left_out};
  series.summary.Extend(curve.points);
  if (!curve.sources.empty()) series.last_source = curve.sources.back();
  series.stale = false;
  return OkStatus();
}

}  // namespace trackd
