// Cutting a range of x into buckets, and filling them.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "storage/formats/series/cells.h"

namespace trackd {

// Both ends are included. It is empty by default.
struct XRange {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  bool empty() const { return low > high; }
  bool Contains(double x) const { return low <= x && x <= high; }
  void Include(XRange other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
  // The width of one of `count` equal parts.
  double Share(double count) const { return high / count - low / count; }
};

// The buckets of one chart.
struct Grid {
  // A bucket for each x.
  static Grid Exact(const std::set<double>& x);
  // At most `count` equal buckets, whose edges are those of cells with this exponent.
  static Grid Equal(XRange range, int count, int32_t exponent);

  // The exponent for a grid of about `count` buckets. `tile_exponent` is that of the finest tiles
  // that the curves have, if they have any whose cells are no wider than a bucket.
  static int32_t ChooseExponent(XRange range, int count, bool is_over_steps,
                                std::optional<int32_t> tile_exponent);

  // Where each bucket begins, and the x that stands for it.
  std::vector<double> edges;
  std::vector<double> x;
  // 0 if it is exact.
  double width = 0;
  // A cell of this exponent or a lower one lies within one bucket.
  int32_t exponent = kExactCells;
};

// Takes the points of one curve, singly or as cells, in the order of their steps.
class PointSink {
 public:
  virtual ~PointSink() = default;

  // Both return false to stop. Points outside the range of interest are not given.
  virtual bool AddPoints(std::span<const double> x, std::span<const double> values) = 0;
  virtual bool AddCells(std::span<const Cell> cells, double last_x, double last_value) = 0;
};

// Collects the distinct x of any number of curves, and stops when there are too many.
class DistinctX final : public PointSink {
 public:
  explicit DistinctX(size_t most) : most_(most) {}

  bool AddPoints(std::span<const double> x, std::span<const double> values) override;
  bool AddCells(std::span<const Cell> cells, double last_x, double last_value) override;

  bool has_too_many() const { return x_.size() > most_; }
  const std::set<double>& x() const { return x_; }

 private:
  bool Add(double x);

  const size_t most_;
  std::set<double> x_;
};

// One curve's points in the buckets of a grid, which must outlive it.
class Buckets final : public PointSink {
 public:
  explicit Buckets(const Grid& grid) : edges_(grid.edges), cells_(grid.edges.size()) {}

  bool AddPoints(std::span<const double> x, std::span<const double> values) override;
  bool AddCells(std::span<const Cell> cells, double last_x, double last_value) override;

  const std::vector<Cell>& cells() const { return cells_; }
  // The x and the value that were added last.
  const std::optional<std::pair<double, double>>& last() const { return last_; }

 private:
  void MoveTo(double x);

  const std::vector<double>& edges_;
  std::vector<Cell> cells_;
  std::optional<std::pair<double, double>> last_;
  // The bucket that was used last, and where it begins and ends.
  size_t current_ = 0;
  double begin_ = HUGE_VAL;
  double end_ = HUGE_VAL;
};

}  // namespace trackd
