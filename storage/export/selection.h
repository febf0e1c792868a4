#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/export/feed.h"

namespace trackd {

// Which experiments an export holds. The default is all.
struct Selection {
  std::string project;
  // An experiment must match all of these.
  std::vector<std::string> filters;
  // If set, keeps only the running matches and this many of the most recently changed ones.
  std::optional<size_t> recent;
  // Whether to export the system metrics too.
  bool with_system = false;

  bool IsAll() const { return project.empty() && filters.empty() && !recent; }
};

// Lists the selected experiments, without params. If `changed_after` is above 0, lists only those
// that changed after that revision, and all of those count as recent.
StatusOr<v1::ListExperimentsResponse> ListSelected(Feed& feed, const Selection& selection,
                                                   int64_t changed_after);

}  // namespace trackd
