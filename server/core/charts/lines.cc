#include "server/core/charts/lines.h"

namespace trackd {
namespace {

// An exponential moving average that is not pulled towards 0 at its start.
class Smoother {
 public:
  explicit Smoother(double weight) : weight_(weight) {}

  double Next(double value) {
    if (weight_ == 0) return value;
    average_ = weight_ * average_ + (1 - weight_) * value;
    total_weight_ = weight_ * total_weight_ + (1 - weight_);
    return average_ / total_weight_;
  }

 private:
  const double weight_;
  double average_ = 0;
  double total_weight_ = 0;
};

void SetLast(double x, double value, v1::ChartLine& line) {
  line.mutable_last()->set_x(x);
  line.mutable_last()->set_value(value);
}

}  // namespace

void FillLine(const Grid& grid, const Buckets& buckets, double smoothing, v1::ChartLine& line) {
  const auto filled = static_cast<int>(
      std::ranges::count_if(buckets.cells(), [](const Cell& cell) { return cell.count > 0; }));
  for (auto* column :
       {line.mutable_x(), line.mutable_mean(), line.mutable_min(), line.mutable_max()})
    column->Reserve(filled);
  line.mutable_count()->Reserve(filled);

  Smoother smoother(smoothing);
  for (size_t i = 0; i < grid.x.size(); ++i) {
    const Cell& cell = buckets.cells()[i];
    if (std::isfinite(cell.nonfinite_x)) line.add_nonfinite_x(cell.nonfinite_x);
    if (cell.count == 0) continue;
    line.add_x(grid.x[i]);
    line.add_mean(smoother.Next(cell.mean()));
    line.add_min(cell.min);
    line.add_max(cell.max);
    line.add_count(cell.count);
  }
  if (const auto& last = buckets.last()) SetLast(last->first, last->second, line);
}

void GroupLine::Spread::Add(double value) {
  const double before = value - mean;
  mean += before / static_cast<double>(++count);
  squares += before * (value - mean);
  min = std::min(min, value);
  max = std::max(max, value);
}

void GroupLine::Add(const Buckets& member, double smoothing) {
  Smoother smoother(smoothing);
  std::optional<size_t> previous;
  double previous_mean = 0;
  for (size_t i = 0; i < buckets_.size(); ++i) {
    const Cell& cell = member.cells()[i];
    buckets_[i].nonfinite_x = std::min(buckets_[i].nonfinite_x, cell.nonfinite_x);
    if (cell.count == 0) continue;
    const double mean = smoother.Next(cell.mean());
    for (size_t gap = previous.value_or(i) + 1; gap < i; ++gap) {
      const double from = grid_.x[previous.value_or(i)];
      buckets_[gap].Add(
          std::lerp(previous_mean, mean, (grid_.x[gap] - from) / (grid_.x[i] - from)));
    }
    buckets_[i].Add(mean);
    previous = i;
    previous_mean = mean;
  }
}

void GroupLine::Fill(v1::ChartLine& line) const {
  for (size_t i = 0; i < buckets_.size(); ++i) {
    const Spread& spread = buckets_[i];
    if (std::isfinite(spread.nonfinite_x)) line.add_nonfinite_x(spread.nonfinite_x);
    if (spread.count == 0) continue;
    line.add_x(grid_.x[i]);
    line.add_mean(spread.mean);
    line.add_min(spread.min);
    line.add_max(spread.max);
    line.add_count(spread.count);
    line.add_std(
        spread.count > 1 ? std::sqrt(spread.squares / static_cast<double>(spread.count - 1)) : NAN);
    SetLast(grid_.x[i], spread.mean, line);
  }
}

}  // namespace trackd
