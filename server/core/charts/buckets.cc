#include "server/core/charts/buckets.h"

#include <numeric>

namespace trackd {

Grid Grid::Exact(const std::set<double>& x) {
  return {.edges = {x.begin(), x.end()}, .x = {x.begin(), x.end()}};
}

Grid Grid::Equal(XRange range, int count, int32_t exponent) {
  const double first = CellNumber(range.low, exponent);
  const double last = CellNumber(range.high, exponent);
  const double cells_each = std::ceil((last - first + 1) / count);
  Grid grid{.width = std::ldexp(cells_each, exponent), .exponent = exponent};
  for (int i = 0; first + i * cells_each <= last; ++i) {
    const double begin = std::ldexp(first + i * cells_each, exponent);
    const double end = std::ldexp(first + (i + 1) * cells_each, exponent);
    grid.edges.push_back(begin);
    grid.x.push_back(std::midpoint(std::max(begin, range.low), std::min(end, range.high)));
  }
  return grid;
}

int32_t Grid::ChooseExponent(XRange range, int count, bool is_over_steps,
                             std::optional<int32_t> tile_exponent) {
  const auto at_most = [&](double cells) {
    const double width = range.Share(cells);
    return std::max({width > 0 ? std::ilogb(width) : kExactCells,
                     tile_exponent.value_or(kExactCells), is_over_steps ? 0 : kExactCells,
                     FinestExponent(range.low, range.high)});
  };
  // Without tiles, the edges need hardly be rounded at all.
  if (!tile_exponent) return at_most(1e6 * count);

  // Wider cells are fewer to read. Take the widest that cost no more than a tenth of the buckets.
  const double fewest_cells = std::max(count, 1024);
  int32_t exponent = at_most(fewest_cells);
  while (exponent > at_most(16 * fewest_cells) &&
         static_cast<double>(Equal(range, count, exponent).x.size()) < 0.9 * count)
    --exponent;
  return exponent;
}

bool DistinctX::Add(double x) {
  x_.insert(x);
  return !has_too_many();
}

bool DistinctX::AddPoints(std::span<const double> x, std::span<const double> /*values*/) {
  return std::ranges::all_of(x, [this](double one) { return Add(one); });
}

bool DistinctX::AddCells(std::span<const Cell> cells, double /*last_x*/, double /*last_value*/) {
  return std::ranges::all_of(cells, [this](const Cell& cell) { return Add(cell.x); });
}

void Buckets::MoveTo(double x) {
  const bool is_next = x >= end_ && (current_ + 2 >= edges_.size() || x < edges_[current_ + 2]);
  current_ = is_next ? current_ + 1
                     : std::upper_bound(edges_.begin() + 1, edges_.end(), x) - edges_.begin() - 1;
  begin_ = edges_[current_];
  end_ = current_ + 1 < edges_.size() ? edges_[current_ + 1] : HUGE_VAL;
}

bool Buckets::AddPoints(std::span<const double> x, std::span<const double> values) {
  for (size_t i = 0; i < x.size();) {
    if (x[i] < begin_ || x[i] >= end_) MoveTo(x[i]);
    Cell cell = cells_[current_];
    do {
      cell.Merge(Cell::Of(x[i], values[i]));
      ++i;
    } while (i < x.size() && x[i] >= begin_ && x[i] < end_);
    cells_[current_] = cell;
  }
  if (!x.empty()) last_ = {x.back(), values.back()};
  return true;
}

bool Buckets::AddCells(std::span<const Cell> cells, double last_x, double last_value) {
  for (const Cell& cell : cells) {
    if (cell.x < begin_ || cell.x >= end_) MoveTo(cell.x);
    cells_[current_].Merge(cell);
  }
  last_ = {last_x, last_value};
  return true;
}

}  // namespace trackd
