#include "storage/formats/series/downsample.h"

#include <algorithm>
#include <cmath>

namespace trackd {
namespace {

constexpr size_t kNone = SIZE_MAX;

// Indices of points.
struct Extremes {
  size_t lowest = kNone;
  size_t highest = kNone;
  size_t nan = kNone;

  void Take(const std::vector<double>& values, size_t i) {
    if (std::isnan(values[i])) {
      nan = std::min(nan, i);
      return;
    }
    if (lowest == kNone || values[i] < values[lowest]) lowest = i;
    if (highest == kNone || values[i] > values[highest]) highest = i;
  }
};

Columns Pick(const Columns& curve, std::vector<size_t> indices) {
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  Columns picked;
  for (const size_t i : indices) {
    if (i != kNone) picked.AddFrom(curve, i);
  }
  return picked;
}

size_t CountStretches(size_t max_points) { return (max_points - 2) / 2; }

double Distance(int64_t from, int64_t to) {
  return static_cast<double>(static_cast<uint64_t>(to) - static_cast<uint64_t>(from));
}

}  // namespace

Columns Outline(const Columns& curve) {
  Extremes extremes;
  for (size_t i = 0; i < curve.size(); ++i) extremes.Take(curve.values, i);
  return Pick(curve, {0, extremes.lowest, extremes.highest, extremes.nan, curve.size() - 1});
}

Stretches Stretches::For(int64_t first_step, int64_t last_step, size_t max_points) {
  return {first_step,
          (Distance(first_step, last_step) + 1) / static_cast<double>(CountStretches(max_points))};
}

size_t Stretches::PlaceOf(int64_t step) const {
  return static_cast<size_t>(Distance(first_step, step) / width);
}

Columns Downsample(const Columns& curve, size_t max_points) {
  if (curve.size() <= max_points) return curve;
  const Stretches grid = Stretches::For(curve.steps.front(), curve.steps.back(), max_points);
  std::vector<Extremes> stretches(CountStretches(max_points));
  for (size_t i = 0; i < curve.size(); ++i) {
    stretches[std::min(grid.PlaceOf(curve.steps[i]), stretches.size() - 1)].Take(curve.values, i);
  }
  std::vector<size_t> kept = {0, curve.size() - 1};
  for (Extremes& found : stretches) {
    if (found.nan != kNone) {
      const double before = curve.values[found.nan - (found.nan > 0 ? 1 : 0)];
      const bool spike_is_low = found.lowest != kNone && before - curve.values[found.lowest] >
                                                             curve.values[found.highest] - before;
      (spike_is_low ? found.highest : found.lowest) = found.nan;
    }
    kept.insert(kept.end(), {found.lowest, found.highest});
  }
  return Pick(curve, std::move(kept));
}

}  // namespace trackd
