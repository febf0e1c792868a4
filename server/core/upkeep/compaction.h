#pragma once

#include <span>
#include <vector>

#include "server/core/store/store.h"
#include "storage/tables/series.h"

namespace trackd {

enum class CompactionScope : uint8_t {
  // A running experiment's tail is left to grow into blocks of a good size.
  kEndedExperiments,
  kEverything,
};

// Turns tails of points into blocks and inline log bytes into packs, and frees their space.
// Changes nothing that a reader sees. Two at once do the same work twice.
Status Compact(Store& store, CompactionScope scope);

// Works out and saves the summaries of series that were rewound or written by several sources.
// Until then, each reader does that work itself.
Status RefreshSummaries(Store& store);

// The two halves of that, between which others write: a read, and a short write.
struct SummaryDraft {
  db::Series series;
  // Of its experiment, when it was read.
  int64_t reorderings = 0;
};
StatusOr<std::vector<SummaryDraft>> DraftSummaries(Transaction& tx, std::span<const SeriesId> ids);
// A series whose draft no longer holds stays stale.
Status SaveSummaries(Transaction& tx, std::vector<SummaryDraft> drafts);

}  // namespace trackd
