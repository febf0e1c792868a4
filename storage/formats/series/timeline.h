// The timeline rule, which makes one curve of the points that several sources wrote to a series:
//
//   - A point at step s supersedes the points at steps >= s that its own source wrote before it,
//     and those of earlier attempts.
//   - Some points replace only the point at their own step in earlier attempts: those up to the
//     checkpoint that their source resumed from, and those of a source that has only one step.
//   - Sources that were alive together merge by step; at equal steps the newer point wins.
//   - If the series has points from `log`, those from event files do not show.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "storage/formats/series/attempts.h"
#include "storage/formats/columns.h"

namespace trackd {

inline constexpr int64_t kFirstStep = INT64_MIN;

// One source's part in a series.
struct Track {
  int64_t source = 0;
  bool from_file = false;
  // The lowest step that it ever wrote.
  int64_t min_step = 0;
  // From this step on, it supersedes earlier attempts. Below it, it replaces them step for step.
  std::optional<int64_t> supersedes_from;
  // Added to its times before they are compared with another source's.
  double clock_offset = 0;
};

// The step from which on the points of `track` are superseded by `other`, if any are.
std::optional<int64_t> SupersededFrom(const Track& track, const Track& other,
                                      const AttemptOrder& order);

// For each of a series' tracks, which must be in their order, the same for all others together.
std::vector<std::optional<int64_t>> SupersededFrom(std::span<const Track> tracks,
                                                   const AttemptOrder& order);

// Visible points, by rising step.
struct Curve {
  Columns points;
  // The source of each point.
  std::vector<int64_t> sources;
};

// Applies the rule, and returns the visible points at steps >= `from_step`. `written[i]` holds the
// points of `tracks[i]` in the order written; it may omit all before one at or below `from_step`.
Curve ResolveTimeline(std::span<const Track> tracks, std::vector<Columns> written,
                      const AttemptOrder& order, int64_t from_step);

}  // namespace trackd
