#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace trackd {

// Points of one series, as columns of equal length.
struct Columns {
  std::vector<int64_t> steps;
  std::vector<double> times;
  // Where each point is in its source. For an event file, the offset at which its record ends.
  std::vector<int64_t> positions;
  // For a series that is not scalar, each value is the size of the point's record.
  std::vector<double> values;

  size_t size() const { return steps.size(); }
  bool empty() const { return steps.empty(); }

  void Reserve(size_t count) {
    steps.reserve(count);
    times.reserve(count);
    positions.reserve(count);
    values.reserve(count);
  }

  void Add(int64_t step, double time, int64_t position, double value) {
    steps.push_back(step);
    times.push_back(time);
    positions.push_back(position);
    values.push_back(value);
  }

  void AddFrom(const Columns& other, size_t i) {
    Add(other.steps[i], other.times[i], other.positions[i], other.values[i]);
  }

  void Append(const Columns& other) { Append(other, 0, other.size()); }

  // Appends the points [begin, end) of `other`.
  void Append(const Columns& other, size_t begin, size_t end);

  // Keeps only the points with positions in (after, until]. Positions must not fall.
  void KeepPositions(int64_t after, int64_t until);

  // Keeps only the points with steps in [from, to].
  void KeepSteps(int64_t from, int64_t to);

  // Whether each step is above the one before.
  bool StepsRise() const;

  // Whether the points were logged together with `other`'s, and differ only in their values.
  bool SameAxis(const Columns& other) const {
    return steps == other.steps && positions == other.positions && times == other.times;
  }
};

}  // namespace trackd
