#pragma once

#include <map>
#include <vector>

#include "storage/formats/series/batch.h"
#include "storage/formats/series/downsample.h"
#include "storage/formats/series/timeline.h"
#include "storage/tables/points.h"
#include "storage/tables/series.h"
#include "storage/tables/sources.h"

namespace trackd {

// Reads the curves of one experiment within one transaction.
class SeriesReader {
 public:
  // The position up to which each source is read. Sources that are not listed are not read.
  using Positions = std::map<SourceId, int64_t>;

  static StatusOr<SeriesReader> Open(Transaction& tx, ExperimentId experiment);

  const AttemptOrder& order() const { return order_; }
  const db::Source& source(SourceId id) const { return sources_.at(id); }

  // 0, unless the experiment's processes were given higher ranks only.
  int32_t LowestRank() const;

  // The positions that cover everything stored.
  const Positions& acknowledged() const { return acknowledged_; }

  // Converts a stored track to the form that the timeline rule takes.
  Track ToTrack(const db::TrackStart& stored) const;

  // The tracks that have a point within `positions`, oldest attempt first.
  StatusOr<std::vector<Track>> Tracks(SeriesId series, const Positions& positions) const;

  // The visible points at steps >= `from_step`, if only the points within `positions` existed.
  // What it returns beyond `to_step` is of no use.
  StatusOr<Curve> ReadCurve(SeriesId series, int64_t from_step, const Positions& positions,
                            int64_t to_step = INT64_MAX) const;

  struct Window {
    int64_t from_step = kFirstStep;
    int64_t to_step = INT64_MAX;
    // Within each stretch, all points except the extremes may be left out. The first and the last
    // point of the window are always included.
    std::optional<Stretches> stretches;
  };
  // The visible points in a window. Sets `thinned` if it has left any out.
  StatusOr<Columns> ReadWindow(SeriesId series, const Window& window, bool& thinned) const;

  // An upper bound on the number of points that ReadCurve returns, found without reading most.
  StatusOr<int64_t> CountPointsFrom(SeriesId series, int64_t from_step,
                                    const Positions& positions) const;

  // Every point, superseded or not, by attempt and as written.
  StatusOr<Columns> ReadAll(SeriesId series) const;

  // As db::ReadPointsAfter, also for an inherited source.
  StatusOr<db::PointsPage> ReadPointsAfter(SourceId id, int64_t after, int64_t until,
                                           size_t enough) const;

  // Updates the summary and the last source in `series`. It recomputes them if the series is stale,
  // and otherwise adds the deferred points. Call it only once for each copy. Saves nothing.
  Status Refresh(db::Series& series) const;

 private:
  SeriesReader(Transaction& tx, const std::vector<db::Source>& sources);

  // Reads what `window` needs of each track, and applies the timeline rule. `counts` and
  // `left_out` are as in db::ReadTrack.
  StatusOr<Curve> Resolve(SeriesId series, const Positions& positions, const Window& window,
                          bool counts, int64_t* left_out) const;
  // As db::ReadTrack, also for an inherited track.
  StatusOr<Columns> ReadTrack(SeriesId series, const Track& track, int64_t until, int64_t from_step,
                              db::Thinning thinning, int64_t* left_out) const;
  Status AddDeferredPoints(db::Series& series) const;

  Transaction* tx_;
  AttemptOrder order_;
  std::map<SourceId, db::Source> sources_;
  Positions acknowledged_;
  // Cached by source on first use.
  mutable std::map<SourceId, Batch> deferred_points_;
};

}  // namespace trackd
