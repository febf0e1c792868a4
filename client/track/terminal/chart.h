#pragma once

#include "trackd/v1/charts.pb.h"

namespace trackd {

// As many as there are colours.
inline constexpr int kMostLinesInTerminal = 8;

struct DrawingOptions {
  // In cells, including the axes.
  size_t width = 0;
  size_t height = 0;
  bool logarithmic = false;
  // The lines are smoothed, so the extremes of single experiments would hide them.
  bool smoothed = false;
};

// Prints the lines with their bands, and a legend. They are drawn in Braille dots. Several lines
// without colour get a mark each instead. The legend names lines with values that cannot be drawn.
void PrintChart(const v1::Chart& chart, const DrawingOptions& options);

}  // namespace trackd
