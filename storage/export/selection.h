#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/export/feed.h"

namespace trackd {

// Which experiments an export holds. The default is all.
struct Selection {
  std::string project;
  // All must match.
  std::vector<std::string> filters;
  // Of those, only the running ones and this many that changed last.
  std::optional<size_t> recent;
  // Whether they come with their system metrics.
  bool with_system = false;

  bool IsAll() const { return project.empty() && filters.empty() && !recent; }
};

// The selected experiments, without params. If `changed_after` is above 0, only those that changed
// after that revision, which are recent by that alone.
StatusOr<v1::ListExperimentsResponse> ListSelected(Feed& feed, const Selection& selection,
                                                   int64_t changed_after);

}  // namespace trackd
