#include "server/core/series_reader.h"

#include <algorithm>

#include "server/core/roster.h"
#include "storage/metadata/points.h"

namespace trackd {

StatusOr<SeriesReader> SeriesReader::Open(Transaction& tx, int64_t experiment) {
  ASSIGN_OR_RETURN(const std::vector<db::Source> sources, db::ListSources(tx, experiment));
  return SeriesReader(tx, sources);
}

SeriesReader::SeriesReader(Transaction& tx, const std::vector<db::Source>& sources)
    : tx_(&tx), order_(OrderSources(sources)) {
  for (const db::Source& source : sources) {
    sources_[source.id] = source;
    marks_[source.id] = source.mark;
  }
}

int32_t SeriesReader::LowestRank() const {
  int32_t lowest = sources_.empty() ? 0 : INT32_MAX;
  for (const auto& [id, source] : sources_) lowest = std::min(lowest, source.rank);
  return lowest;
}

StatusOr<std::vector<Track>> SeriesReader::Tracks(int64_t series,
                                                  const Positions& positions) const {
  ASSIGN_OR_RETURN(const std::vector<db::Track> stored, db::ListTracksOfSeries(*tx_, series));
  std::vector<Track> tracks;
  for (const db::Track& track : stored) {
    const auto position = positions.find(track.source);
    if (position == positions.end() || position->second < track.first_position) continue;
    const db::Source& from = source(track.source);
    tracks.push_back({track.source, from.from_file, track.min_step, from.clock_offset});
  }
  std::ranges::sort(tracks, {},
                    [this](const Track& track) { return order_.PlaceOf(track.source); });
  return tracks;
}

StatusOr<Curve> SeriesReader::ReadCurve(int64_t series, int64_t from_step,
                                        const Positions& positions) const {
  ASSIGN_OR_RETURN(const std::vector<Track> tracks, Tracks(series, positions));
  const std::vector<std::optional<int64_t>> cuts = SupersededFrom(tracks, order_);
  std::vector<Columns> written(tracks.size());
  for (size_t i = 0; i < tracks.size(); ++i) {
    const std::optional<int64_t>& cut = cuts[i];
    if (cut && *cut <= std::max(from_step, tracks[i].min_step)) continue;
    const int64_t id = tracks[i].source;
    ASSIGN_OR_RETURN(written[i], db::ReadTrack(*tx_, series, id, positions.at(id), from_step));
  }
  return ResolveTimeline(tracks, std::move(written), order_, from_step);
}

StatusOr<Columns> SeriesReader::ReadWindow(int64_t series, const Window& window,
                                           bool& thinned) const {
  ASSIGN_OR_RETURN(const std::vector<Track> tracks, Tracks(series, marks_));
  const std::vector<std::optional<int64_t>> cuts = SupersededFrom(tracks, order_);
  // Sources that were alive together hide single points of each other, which no outline shows.
  bool in_turn = true;
  for (size_t i = 1; i < tracks.size(); ++i) {
    in_turn &= tracks[i].from_file == tracks[i - 1].from_file &&
               order_.Follows(tracks[i].source, tracks[i - 1].source);
  }
  std::vector<Columns> written(tracks.size());
  for (size_t i = 0; i < tracks.size(); ++i) {
    if (cuts[i] && *cuts[i] <= std::max(window.from_step, tracks[i].min_step)) continue;
    const db::Thinning thinning{window.to_step, in_turn ? window.stretches : std::nullopt,
                                cuts[i].value_or(INT64_MAX)};
    ASSIGN_OR_RETURN(written[i], db::ReadTrack(*tx_, series, tracks[i].source, INT64_MAX,
                                               window.from_step, thinning, &thinned));
  }
  Columns points = ResolveTimeline(tracks, std::move(written), order_, window.from_step).points;
  points.KeepSteps(window.from_step, window.to_step);
  return points;
}

StatusOr<Columns> SeriesReader::ReadAll(int64_t series) const {
  ASSIGN_OR_RETURN(const std::vector<Track> tracks, Tracks(series, marks_));
  Columns all;
  for (const Track& track : tracks) {
    ASSIGN_OR_RETURN(const Columns written,
                     db::ReadTrack(*tx_, series, track.source, INT64_MAX, kFirstStep));
    all.Append(written);
  }
  return all;
}

Status SeriesReader::Refresh(db::Series& series) const {
  if (!series.stale) return OkStatus();
  ASSIGN_OR_RETURN(const Curve curve, ReadCurve(series.id, kFirstStep, marks_));
  series.summary = {};
  series.summary.Extend(curve.points);
  series.last_source = curve.sources.empty() ? 0 : curve.sources.back();
  series.stale = false;
  return OkStatus();
}

}  // namespace trackd
