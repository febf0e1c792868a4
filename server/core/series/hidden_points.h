// Telling the user when the timeline rule hides much of a curve.
#pragma once

#include <string>
#include <vector>

#include "server/core/store/notices.h"
#include "storage/tables/series.h"
#include "storage/tables/sources.h"

namespace trackd {

// Call this when a series has just received points from `source` that did not continue it.
Status WarnOfStepsThatDoNotRise(Transaction& tx, const db::Series& series, const db::Source& source,
                                Notices& notices);

struct HiddenPoints {
  // These are the arguments for Notices::Warn.
  std::string topic;
  std::string text;
};

// Finds the problems that show only when a writer ends: a step that never rose, or an attempt that
// hides far more earlier points than it replaced. It reads curves, so do not call it in a write
// transaction.
StatusOr<std::vector<HiddenPoints>> FindHiddenPoints(Transaction& tx, const db::Source& writer);

}  // namespace trackd
