#pragma once

#include <map>
#include <vector>

#include "storage/tables/series.h"
#include "storage/tables/sources.h"
#include "storage/formats/series/batch.h"
#include "storage/formats/series/downsample.h"
#include "storage/formats/series/timeline.h"

namespace trackd {

// Reads the curves of one experiment within one transaction.
class SeriesReader {
 public:
  // How far each source is read, by its id. Sources that are not named are not read at all.
  using Positions = std::map<int64_t, int64_t>;

  static StatusOr<SeriesReader> Open(Transaction& tx, int64_t experiment);

  const AttemptOrder& order() const { return order_; }
  const db::Source& source(int64_t id) const { return sources_.at(id); }

  // 0, unless the experiment's processes were given higher ranks only.
  int32_t LowestRank() const;

  // All that is stored.
  const Positions& marks() const { return marks_; }

  // A track as the timeline rule takes it.
  Track ToTrack(const db::Track& stored) const;

  // The tracks that have a point within `positions`, oldest attempt first.
  StatusOr<std::vector<Track>> Tracks(int64_t series, const Positions& positions) const;

  // The visible points at steps >= `from_step`, if only the points within `positions` existed.
  StatusOr<Curve> ReadCurve(int64_t series, int64_t from_step, const Positions& positions) const;

  struct Window {
    int64_t from_step = kFirstStep;
    int64_t to_step = INT64_MAX;
    // Within each of these, all points but the extremes may be left out. The first and the last
    // point of the window are always there.
    std::optional<Stretches> stretches;
  };
  // The visible points in a window. Sets `thinned` if it has left any out.
  StatusOr<Columns> ReadWindow(int64_t series, const Window& window, bool& thinned) const;

  // Every point, superseded or not, by attempt and as written.
  StatusOr<Columns> ReadAll(int64_t series) const;

  // Makes the summary and the last source current: works them out anew if the series is stale, and
  // else adds the points of its streak. Call it once for each copy. Saves nothing.
  Status Refresh(db::Series& series) const;

 private:
  SeriesReader(Transaction& tx, const std::vector<db::Source>& sources);

  // Reads what `window` needs of each track, and applies the timeline rule.
  StatusOr<Curve> Resolve(int64_t series, const Positions& positions, const Window& window,
                          bool* thinned) const;
  Status AddStreakPoints(db::Series& series) const;

  Transaction* tx_;
  AttemptOrder order_;
  std::map<int64_t, db::Source> sources_;
  Positions marks_;
  // By source, once asked for.
  mutable std::map<int64_t, Batch> streak_points_;
};

}  // namespace trackd
