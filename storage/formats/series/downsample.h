// Fewer points that still show a curve's spikes.
#pragma once

#include <limits>

#include "storage/formats/columns.h"

namespace trackd {

// The points of a curve that stand for it: the first, the last, the lowest, the highest and the
// first NaN. Steps must rise.
Columns Outline(const Columns& curve);

inline constexpr size_t kFewestSamples = 8;

// Equal ranges of steps, in each of which Downsample keeps only the extremes.
struct Stretches {
  static Stretches For(int64_t first_step, int64_t last_step, size_t max_points);

  int64_t first_step = INT64_MIN;
  double width = std::numeric_limits<double>::infinity();

  // The step must not lie before the first.
  size_t PlaceOf(int64_t step) const;
};

// At most `max_points` of the curve's own points: the first, the last, and the lowest and highest
// of each of equal stretches of steps. A stretch with a NaN keeps one in place of the extreme that
// lies nearer to the point before.
Columns Downsample(const Columns& curve, size_t max_points);

}  // namespace trackd
