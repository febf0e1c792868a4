#include "storage/formats/columns.h"

#include <algorithm>
#include <functional>

namespace trackd {

void Columns::Append(const Columns& other, size_t begin, size_t end) {
  const auto append = [&](auto& to, const auto& from) {
    to.insert(to.end(), from.data() + begin, from.data() + end);
  };
  append(steps, other.steps);
  append(times, other.times);
  append(positions, other.positions);
  append(values, other.values);
}

void Columns::KeepPositions(int64_t after, int64_t until) {
  const auto count_up_to = [this](int64_t position) {
    return static_cast<size_t>(std::ranges::upper_bound(positions, position) - positions.begin());
  };
  const size_t begin = count_up_to(after);
  const size_t end = std::max(begin, count_up_to(until));
  if (end - begin == size()) return;
  Columns kept;
  kept.Append(*this, begin, end);
  *this = std::move(kept);
}

void Columns::KeepSteps(int64_t from, int64_t to) {
  const auto within = [&](int64_t step) { return step >= from && step <= to; };
  if (std::ranges::all_of(steps, within)) return;
  size_t kept = 0;
  for (size_t i = 0; i < size(); ++i) {
    if (!within(steps[i])) continue;
    times[kept] = times[i];
    positions[kept] = positions[i];
    values[kept] = values[i];
    steps[kept++] = steps[i];
  }
  steps.resize(kept);
  times.resize(kept);
  positions.resize(kept);
  values.resize(kept);
}

bool Columns::StepsRise() const {
  return std::ranges::adjacent_find(steps, std::greater_equal()) == steps.end();
}

}  // namespace trackd
