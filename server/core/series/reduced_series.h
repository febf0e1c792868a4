#pragma once

#include <optional>
#include <vector>

#include "server/core/experiments/roster.h"
#include "server/core/series/series_reader.h"

namespace trackd {

// The curve over all ranks of one mode and tag. It is derived on each read, and never stored.
class ReducedSeries {
 public:
  // None if no rank asked for a reduction. `reader` must outlive the result.
  static StatusOr<std::optional<ReducedSeries>> Open(Transaction& tx, const SeriesReader& reader,
                                                     ExperimentId experiment,
                                                     const db::ReducedTag& name);

  v1::Reduction reduction() const { return reduction_; }

  // The last step that every rank has passed, ignoring ranks that have ended. Unset while some rank
  // has not passed any.
  std::optional<int64_t> horizon() const { return horizon_; }

  // Returns the last point, or nothing if there is none. If the ranks keep pace with each other, it
  // does not read the whole curve.
  StatusOr<Columns> ReadEnd() const;

  // The points in a range of steps, but none beyond the horizon.
  StatusOr<Columns> Read(int64_t from_step, int64_t to_step = INT64_MAX) const;

 private:
  explicit ReducedSeries(const SeriesReader& reader) : reader_(&reader) {}

  // A track from an attempt with fewer ranks than the experiment has had. It supersedes the points
  // of the ranks that it lacked.
  struct Smaller {
    Track track;
    int32_t world_size = 0;
  };

  const SeriesReader* reader_;
  std::vector<Smaller> smaller_;
  std::vector<db::Series> ranks_;
  v1::Reduction reduction_ = v1::REDUCTION_NONE;
  std::optional<int64_t> horizon_;
};

}  // namespace trackd
