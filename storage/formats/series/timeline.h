// The timeline rule, which makes one curve of the points that several sources wrote to a series:
//
//   - A point at step s supersedes the points at steps >= s that its own source wrote before it,
//     and those of earlier attempts.
//   - Some points replace only the point at their own step in earlier attempts: those up to the
//     checkpoint that their source resumed from, and those of a source that has only one step.
//   - Sources that were alive together merge by step; at equal steps the newer point wins.
//   - If the series has points from `log`, those from event files do not show.
//   - What a fork inherits from its parent counts as an earlier attempt, wherever it came from.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "storage/formats/columns.h"
#include "storage/formats/series/attempts.h"

namespace trackd {

inline constexpr int64_t kFirstStep = INT64_MIN;

// The facts that decide how much of the earlier attempts a source supersedes.
struct SourceSteps {
  // The step of the checkpoint that it resumed from.
  std::optional<int64_t> resumed;
  // How many different steps it has written, counted up to 2.
  int32_t distinct = 0;

  bool IsBeyondCheckpoint(int64_t step) const { return !resumed || step > *resumed; }
  bool CanSupersede() const { return distinct > 1; }
  // Computes Track::supersedes_from from a track's lowest step, and its lowest step beyond the
  // checkpoint.
  std::optional<int64_t> SupersedesFrom(int64_t min_step,
                                        std::optional<int64_t> min_new_step) const {
    if (!CanSupersede()) return std::nullopt;
    return resumed ? min_new_step : min_step;
  }
};

// A track is what one source wrote to one series. Functions that take several tracks expect the
// oldest attempt first.
struct Track {
  SourceId source = kNoSource;
  bool from_file = false;
  int64_t first_position = 0;
  // The lowest step that it ever wrote.
  int64_t min_step = 0;
  // From this step on, the track supersedes all points of earlier attempts. Below it, each of its
  // points replaces only the point at the same step.
  std::optional<int64_t> supersedes_from;
  // Added to its times before they are compared with another source's.
  double clock_offset = 0;
  // For a track that a fork has inherited: the series under which its points are stored.
  std::optional<SeriesId> points_of;
};

// For each track, returns the step from which other tracks supersede its points, if they do.
std::vector<std::optional<int64_t>> SupersededFrom(std::span<const Track> tracks,
                                                   const AttemptOrder& order);

// The steps in [from, until).
struct StepRange {
  int64_t from = kFirstStep;
  int64_t until = INT64_MAX;
};

// For each track, returns steps at which no other track shows a point. Outside them, tracks may
// hide individual points of each other. `cuts` is the result of SupersededFrom.
std::vector<StepRange> UnsharedSteps(std::span<const Track> tracks,
                                     std::span<const std::optional<int64_t>> cuts);

// Whether a point of `source` beyond its checkpoint supersedes all points that `rivals` have at and
// after its step. `rivals` may include `source`.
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
// Returns the effect of the points that `source` wrote after `after_position`. `lowest_step` is the
// lowest of their steps.
Effect EffectOfNewPoints(std::span<const Track> tracks, SourceId source, int64_t after_position,
                         int64_t lowest_step, const AttemptOrder& order);

// Visible points, by rising step.
struct Curve {
  Columns points;
  // The source of each point.
  std::vector<SourceId> sources;
};

// Applies the rule, and returns the visible points at steps >= `from_step`. `written[i]` holds the
// points of `tracks[i]` in the order written. It may omit everything that was written before a
// point at or below `from_step`.
Curve ResolveTimeline(std::span<const Track> tracks, std::vector<Columns> written,
                      const AttemptOrder& order, int64_t from_step);

// Returns the points of `curve` that none of `others` supersedes. `others` are tracks of another
// series, as when a job restarts with fewer ranks and without the rank that wrote the curve.
Columns WithoutSuperseded(Curve curve, std::span<const Track> others, const AttemptOrder& order);

}  // namespace trackd
