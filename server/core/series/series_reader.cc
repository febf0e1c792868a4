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
  return Resolve(series, positions, {from_step, to_step}, nullptr);
}

StatusOr<Columns> SeriesReader::ReadWindow(SeriesId series, const Window& window,
                                           bool& thinned) const {
  ASSIGN_OR_RETURN(Curve curve, Resolve(series, acknowledged_, window, &thinned));
  if (!curve.points.empty() && curve.points.steps.back() > window.to_step)
    curve.points.KeepSteps(window.from_step, window.to_step);
  return std::move(curve.points);
}

StatusOr<Curve> SeriesReader::Resolve(SeriesId series, const Positions& positions,
                                      const Window& window, bool* thinned) const {
  ASSIGN_OR_RETURN(const std::vector<Track> tracks, Tracks(series, positions));
  const std::vector<std::optional<int64_t>> cuts = SupersededFrom(tracks, order_);
  // Tracks that overlap hide single points of each other, which no outline shows.
  const bool may_thin = AreConsecutive(tracks, order_);

  std::vector<Columns> written(tracks.size());
  for (size_t i = 0; i < tracks.size(); ++i) {
    if (cuts[i] && *cuts[i] <= std::max(window.from_step, tracks[i].min_step)) continue;
    const db::Thinning thinning{window.to_step, may_thin ? window.stretches : std::nullopt,
                                cuts[i].value_or(INT64_MAX)};
    ASSIGN_OR_RETURN(written[i], ReadTrack(series, tracks[i], positions.at(tracks[i].source),
                                           window.from_step, thinning, thinned));
  }
  return ResolveTimeline(tracks, std::move(written), order_, window.from_step);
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
                                          bool* thinned) const {
  const db::Source& from = source(track.source);
  if (from_step > from.last_shown_step) return Columns();
  thinning.to_step = std::min(thinning.to_step, from.last_shown_step);
  ASSIGN_OR_RETURN(Columns written, db::ReadTrack(*tx_, track.points_of.value_or(series),
                                                  from.points_of.value_or(from.id), until,
                                                  from_step, thinning, thinned));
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
  ASSIGN_OR_RETURN(const Curve curve, ReadCurve(series.id, kFirstStep, acknowledged_));
  series.summary = {};
  series.summary.Extend(curve.points);
  if (!curve.sources.empty()) series.last_source = curve.sources.back();
  series.stale = false;
  return OkStatus();
}

}  // namespace trackd
