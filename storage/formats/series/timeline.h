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

#include "storage/formats/columns.h"
#include "storage/formats/series/attempts.h"

namespace trackd {

inline constexpr int64_t kFirstStep = INT64_MIN;

// What decides how much of earlier attempts a source supersedes.
struct SourceSteps {
  // The step of the checkpoint that it resumed from.
  std::optional<int64_t> resumed;
  // How many different steps it has written, counted up to 2.
  int32_t distinct = 0;

  bool IsBeyondCheckpoint(int64_t step) const { return !resumed || step > *resumed; }
  bool CanSupersede() const { return distinct > 1; }
  // Track::supersedes_from, given a track's lowest step and its lowest beyond the checkpoint.
  std::optional<int64_t> SupersedesFrom(int64_t min_step,
                                        std::optional<int64_t> min_new_step) const {
    if (!CanSupersede()) return std::nullopt;
    return resumed ? min_new_step : min_step;
  }
};

// One source's part in a series. Where a function takes several, the oldest attempt comes first.
struct Track {
  SourceId source = kNoSource;
  bool from_file = false;
  int64_t first_position = 0;
  // The lowest step that it ever wrote.
  int64_t min_step = 0;
  // From this step on, it supersedes earlier attempts. Below it, it replaces them step for step.
  std::optional<int64_t> supersedes_from;
  // Added to its times before they are compared with another source's.
  double clock_offset = 0;
};

// For each track, the step from which on the others supersede its points, if they do.
std::vector<std::optional<int64_t>> SupersededFrom(std::span<const Track> tracks,
                                                   const AttemptOrder& order);

// Whether each track takes over from the one before at a single step. If not, some hide single
// points of others.
bool AreConsecutive(std::span<const Track> tracks, const AttemptOrder& order);

// Whether a point of `source` beyond its checkpoint supersedes all that `rivals` have at and after
// its step. It may be among the rivals itself.
bool SupersedesAll(SourceId source, const SourceSteps& steps, std::span<const SourceId> rivals,
                   const AttemptOrder& order);

// What new points do to a curve.
struct Effect {
  // False if later attempts supersede them all.
  bool is_visible = true;
  // If set, the curve must be resolved again from this step on. If not, each point simply removes
  // those at and after its step.
  std::optional<int64_t> resolve_from;
};
// For the points that `source` has written after a position, of which `lowest_step` is the lowest.
Effect EffectOfNewPoints(std::span<const Track> tracks, SourceId source, int64_t after_position,
                         int64_t lowest_step, const AttemptOrder& order);

// Visible points, by rising step.
struct Curve {
  Columns points;
  // The source of each point.
  std::vector<SourceId> sources;
};

// Applies the rule, and returns the visible points at steps >= `from_step`. `written[i]` holds the
// points of `tracks[i]` in the order written; it may omit all before one at or below `from_step`.
Curve ResolveTimeline(std::span<const Track> tracks, std::vector<Columns> written,
                      const AttemptOrder& order, int64_t from_step);

// The points of a curve that none of `others` supersedes. These are tracks of another series, as
// when a restart with fewer ranks goes on without the rank that wrote the curve.
Columns WithoutSuperseded(Curve curve, std::span<const Track> others, const AttemptOrder& order);

}  // namespace trackd
