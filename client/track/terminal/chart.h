#pragma once

#include <string>
#include <vector>

#include "trackd/v1/model.pb.h"

namespace trackd {

struct ChartCurve {
  std::string label;
  v1::Points points;
};

struct ChartOptions {
  // In cells, the axes included.
  size_t width = 0;
  size_t height = 0;
  bool logarithmic = false;
};

// Prints curves against their steps, with a legend. They are drawn in Braille dots, but if there
// are several and no colour, each gets its own symbol. Values that cannot be drawn leave gaps, and
// the legend says so.
void PrintChart(const std::vector<ChartCurve>& curves, const ChartOptions& options);

}  // namespace trackd
