// Queries on deferred summaries. Most appends of a live job add a few points to the same curves as
// the previous append. While that lasts, the points go only into the source's tail (see points.h).
// The rows of their series are neither read nor written, so the summaries lack these points for a
// while.
#pragma once

#include "storage/database/database.h"
#include "storage/formats/series/batch.h"
#include "storage/tables/series.h"

namespace trackd::db {

// The series of one source whose summaries are deferred. None of them is stale, and this source
// wrote the last point of each.
struct DeferredSummaries {
  struct Member {
    SeriesId series{};
    v1::Reduction reduction = v1::REDUCTION_NONE;
    std::string mode;
    std::string tag;
  };

  // The summaries lack the source's points after this position.
  int64_t since = 0;
  std::vector<Member> members;
};

StatusOr<std::optional<DeferredSummaries>> FindDeferredSummaries(Transaction& tx, SourceId source);
// The source must not already have deferred summaries.
Status DeferSummaries(Transaction& tx, SourceId source, const DeferredSummaries& deferred);

// The points that the summaries lack. Empty if none are deferred.
StatusOr<Batch> ReadDeferredPoints(Transaction& tx, SourceId source);

// Brings the summaries up to date. Call it before changing the row of one of these series. False
// if none were deferred.
StatusOr<bool> UpdateDeferredSummaries(Transaction& tx, SourceId source);
Status UpdateDeferredSummariesOfRank(Transaction& tx, ExperimentId experiment, int32_t rank);

}  // namespace trackd::db
