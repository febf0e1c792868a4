// Summaries of points by their x, from which a chart can be drawn without the points.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"

namespace trackd {

// The points whose x lies in some interval.
struct Cell {
  // The lowest x among them.
  double x = HUGE_VAL;
  // These four describe the finite values.
  int64_t count = 0;
  double sum = 0;
  double min = HUGE_VAL;
  double max = -HUGE_VAL;
  // The lowest x with any other value, or infinity if there is none.
  double nonfinite_x = HUGE_VAL;

  static Cell Of(double x, double value) {
    if (!std::isfinite(value)) return {.x = x, .nonfinite_x = x};
    return {.x = x, .count = 1, .sum = value, .min = value, .max = value};
  }

  void Merge(const Cell& other) {
    x = std::min(x, other.x);
    count += other.count;
    sum += other.sum;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    nonfinite_x = std::min(nonfinite_x, other.nonfinite_x);
  }

  // The count must be above 0. Rounding or an overflow cannot take this beyond the extremes.
  double mean() const { return std::fmax(min, std::fmin(sum / static_cast<double>(count), max)); }
};

// The exponent of cells that each have a single x.
inline constexpr int32_t kExactCells = INT32_MIN;

// Cell number k covers x from k * 2^exponent up to the next cell. Cells of different exponents
// therefore nest, whatever curve they belong to.
struct Cells {
  int32_t exponent = kExactCells;
  std::vector<Cell> cells;
};

inline double CellNumber(double x, int32_t exponent) {
  const double scaled = std::ldexp(x, -exponent);
  return x < 0 && scaled == 0 ? -1 : std::floor(scaled);
}

// The lowest exponent at which the numbers of the cells from `low` to `high` are exact as doubles.
int32_t FinestExponent(double low, double high);

// Sorts the cells by x, and merges them until a few hundred are left at most. They must be of
// `given.exponent` or finer.
Cells Coarsen(Cells given);

std::string EncodeCells(const std::vector<Cell>& cells);
// DataLoss: the bytes are damaged.
StatusOr<std::vector<Cell>> DecodeCells(std::string_view bytes);

}  // namespace trackd
