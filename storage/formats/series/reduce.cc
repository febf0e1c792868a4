#include "storage/formats/series/reduce.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace trackd {
namespace {

double Combine(v1::Reduction reduction, double so_far, double value) {
  if (std::isnan(value)) return value;
  if (reduction == v1::REDUCTION_MIN) return std::min(so_far, value);
  if (reduction == v1::REDUCTION_MAX) return std::max(so_far, value);
  return so_far + value;
}

}  // namespace

Columns Reduce(std::span<const Columns> curves, v1::Reduction reduction, int64_t horizon) {
  Columns reduced;
  std::vector<size_t> next(curves.size());
  while (true) {
    std::optional<int64_t> step;
    for (size_t rank = 0; rank < curves.size(); ++rank) {
      if (next[rank] == curves[rank].size()) continue;
      step = std::min(step.value_or(INT64_MAX), curves[rank].steps[next[rank]]);
    }
    if (!step || *step > horizon) return reduced;

    int count = 0;
    double value = 0;
    double time = 0;
    for (size_t rank = 0; rank < curves.size(); ++rank) {
      const Columns& curve = curves[rank];
      if (next[rank] == curve.size() || curve.steps[next[rank]] != *step) continue;
      const size_t i = next[rank]++;
      value = count == 0 ? curve.values[i] : Combine(reduction, value, curve.values[i]);
      time = std::max(time, curve.times[i]);
      ++count;
    }
    reduced.Add(*step, time, 0, reduction == v1::REDUCTION_MEAN ? value / count : value);
  }
}

}  // namespace trackd
