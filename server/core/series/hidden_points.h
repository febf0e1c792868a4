// Telling the user when the timeline rule hides much of a curve.
#pragma once

#include <string>
#include <vector>

#include "server/core/store/notices.h"
#include "storage/tables/series.h"
#include "storage/tables/sources.h"

namespace trackd {

// For a series that has just got points from `source` that did not continue it.
Status WarnOfStepsThatDoNotRise(Transaction& tx, const db::Series& series, const db::Source& source,
                                Notices& notices);

struct HiddenPoints {
  // As Notices takes them.
  std::string topic;
  std::string text;
};

// What only the end of a writer shows: a step that never rose, or an attempt that hides far more of
// the earlier ones than it has replaced. It reads curves, so keep it out of a write.
StatusOr<std::vector<HiddenPoints>> FindHiddenPoints(Transaction& tx, const db::Source& writer);

}  // namespace trackd
