// Fewer points that still show a curve's spikes.
#pragma once

#include "storage/series/columns.h"

namespace trackd {

// The points of a curve that stand for it: the first, the last, the lowest, the highest and the
// first NaN. Steps must rise.
Columns Outline(const Columns& curve);

inline constexpr size_t kFewestSamples = 8;

// The distance in steps within which Downsample keeps only the extremes.
double StretchOf(int64_t first_step, int64_t last_step, size_t max_points);

// At most `max_points` of the curve's own points: the first, the last, and the lowest and highest
// of each of equal stretches of steps. A stretch with a NaN keeps one in place of the extreme that
// lies nearer to the point before.
Columns Downsample(const Columns& curve, size_t max_points);

}  // namespace trackd
