#pragma once

#include <map>
#include <optional>

#include "server/core/series/series_reader.h"
#include "trackd/v1/feed.pb.h"

namespace trackd {

// The part of the change feed that handles curves over all ranks. These are shown in rank 0's
// folder, instead of each rank's own series.
class ReducedChanges {
 public:
  static StatusOr<ReducedChanges> Resume(Transaction& tx, ExperimentId experiment,
                                         const v1::Cursor& cursor);

  // Notes that a series has changed from `step` on. Returns false if it is not part of such a
  // curve.
  bool NoteChange(const db::Series& series, int64_t step);

  // Brings the curves up to date with all that `reader` sees.
  Status AddEdits(Transaction& tx, const SeriesReader& reader, v1::ReadChangesResponse& changes);

  void Save(v1::Cursor& cursor) const;

 private:
  struct Progress {
    // None while the consumer has no point.
    std::optional<int64_t> last_step;
    std::optional<int64_t> changed_from;
  };

  explicit ReducedChanges(ExperimentId experiment) : experiment_(experiment) {}

  ExperimentId experiment_;
  std::map<db::ReducedTag, Progress> curves_;
};

}  // namespace trackd
