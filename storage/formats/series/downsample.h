// Reduces a curve to fewer points that still show its spikes.
#pragma once

#include <limits>

#include "storage/formats/columns.h"

namespace trackd {

// Returns the points that represent a curve: the first, the last, the lowest, the highest and the
// first NaN. Steps must rise.
Columns Outline(const Columns& curve);

inline constexpr size_t kFewestSamples = 8;

// Equal ranges of steps, in each of which Downsample keeps only the extremes.
struct Stretches {
  static Stretches For(int64_t first_step, int64_t last_step, size_t max_points);

  int64_t first_step = INT64_MIN;
  double width = std::numeric_limits<double>::infinity();

  // Returns the index of the stretch that holds `step`, which must not be below first_step.
  size_t PlaceOf(int64_t step) const;
};

// Returns at most `max_points` of the curve's original points: the first, the last, and the lowest
// and highest of each stretch. A stretch that has a NaN keeps one NaN instead of the extreme that
// is closer to the preceding point.
Columns Downsample(const Columns& curve, size_t max_points);

}  // namespace trackd
