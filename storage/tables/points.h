// Queries on points. A source's newest points are stored uncompressed in its "tail", with one row
// per append. Compaction turns the tail into one block per series. Positions never change.
#pragma once

#include "storage/database/database.h"
#include "storage/formats/series/batch.h"
#include "storage/formats/series/downsample.h"
#include "storage/tables/sources.h"

namespace trackd::db {

// Stores points whose positions lie above `source.acknowledged_position` and at most at `end`, and
// acknowledges `end`. Compacts the tail once it is long enough. No series may be empty. The caller
// saves `source`.
Status AppendPoints(Transaction& tx, Source& source, const Batch& batch, int64_t end);

// Compacts the tail, however short. The caller saves `source`.
Status CompactTail(Transaction& tx, Source& source);

struct PointsPage {
  Batch batch;
  // The page holds every point up to here.
  int64_t end = 0;
};

// The points of a source at positions in (after, until], or fewer if `enough` are found sooner.
StatusOr<PointsPage> ReadPointsAfter(Transaction& tx, SourceId source, int64_t after, int64_t until,
                                     size_t enough);

// Says for which blocks a reader needs only the Outline, which is far cheaper than the points.
struct Thinning {
  // Points after this step may be left out.
  int64_t to_step = INT64_MAX;
  // It is also enough for a block that ends at or before to_step, lies within one stretch and
  // within `unshared`, and has no superseded point. Points are superseded by their own source, or
  // from the step `cut` on.
  std::optional<Stretches> stretches;
  int64_t cut = INT64_MAX;
  StepRange unshared;
  // Whether the reader needs the exact number of points that are left out. Blocks of the first
  // release do not record their size, and must then be decoded.
  bool counts = false;
};

// What one source wrote to one series, in order, up to position `until`. Reads backwards, and may
// leave out whatever precedes a point at or below `from_step`. Raises `*left_out`, if given, by the
// number of points that `stretches` has left out; without `counts`, at least by 1 if there are any.
StatusOr<Columns> ReadTrack(Transaction& tx, SeriesId series, SourceId source, int64_t until,
                            int64_t from_step, Thinning thinning = {}, int64_t* left_out = nullptr);

// The lowest step above `step` that a source ever wrote to a series, if there is one.
StatusOr<std::optional<int64_t>> LowestStepAbove(Transaction& tx, SeriesId series, SourceId source,
                                                 int64_t step);

// A step that no point of the track after `position` lies below. INT64_MAX if there is none.
StatusOr<int64_t> LowestStepAfter(Transaction& tx, SeriesId series, SourceId source,
                                  int64_t position);

// The steps in (after_step, to_step] at which blocks of a series begin, in rising order. They cut a
// long curve into pieces of bounded size.
StatusOr<std::vector<int64_t>> ListBlockStarts(Transaction& tx, SeriesId series, int64_t after_step,
                                               int64_t to_step);

}  // namespace trackd::db
