// The lines of a chart, from the buckets of its curves. charts.proto says what they hold.
#pragma once

#include "server/core/charts/buckets.h"
#include "trackd/v1/charts.pb.h"

namespace trackd {

// Fills in the numbers of one experiment's line.
void FillLine(const Grid& grid, const Buckets& buckets, double smoothing, v1::ChartLine& line);

// Combines the members of a group. The grid must outlive it.
class GroupLine {
 public:
  explicit GroupLine(const Grid& grid) : grid_(grid), buckets_(grid.x.size()) {}

  void Add(const Buckets& member, double smoothing);
  void Fill(v1::ChartLine& line) const;

 private:
  // The members' means in one bucket, with their spread by Welford's method.
  struct Spread {
    void Add(double value);

    int64_t count = 0;
    double mean = 0;
    double squares = 0;
    double min = HUGE_VAL;
    double max = -HUGE_VAL;
    double nonfinite_x = HUGE_VAL;
  };

  const Grid& grid_;
  std::vector<Spread> buckets_;
};

}  // namespace trackd
