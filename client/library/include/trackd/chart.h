// Curves of many experiments, cut into buckets along an x axis. Client::Chart returns them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace trackd {

struct ChartOptions {
  // The experiments' whole ids. If there are none, the filters choose the experiments.
  std::vector<std::string> experiment_ids{};
  std::vector<std::string> filters{};
  // Default: a line for each mode that has the tag.
  std::optional<std::string> mode{};
  // Default: the curve over all ranks if the tag was logged with a reduction, else the lowest rank.
  std::optional<int> rank{};
  // "step", "time", "elapsed" or another tag. Default: the axis that the experiments have defined
  // for the tag, else the step.
  std::string x{};
  // The range of x, including both ends.
  std::optional<double> from_x{};
  std::optional<double> to_x{};
  // The most buckets that the range is cut into.
  int buckets = 1000;
  // Fields as in a filter. Experiments with the same values share a line.
  std::vector<std::string> group_by{};
  // The weight of the past in an exponential moving average, from 0 up to but not including 1.
  double smoothing = 0;
};

// The columns from `x` to `count` have an entry for each bucket with a finite value. They describe
// one experiment's points, or the means of a group's members.
struct ChartLine {
  std::string label;
  std::vector<std::string> experiment_ids;
  std::string mode;
  std::vector<double> x;
  std::vector<double> mean;
  std::vector<double> min;
  std::vector<double> max;
  std::vector<int64_t> count;
  // Only for a group: the sample standard deviation, which is NaN where the count is 1.
  std::vector<double> deviation;
  // The lowest x with a NaN or an infinite value, for each bucket that has one.
  std::vector<double> nonfinite_x;
};

struct Chart {
  // The axis that was used.
  std::string x;
  // Each x is a bucket of its own.
  bool exact = false;
  std::vector<ChartLine> lines;
};

}  // namespace trackd
#pragma GCC visibility pop
