#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "storage/formats/columns.h"

namespace trackd {

// The summary of a curve, so that listings need not read its points.
struct CurveSummary {
  int64_t count = 0;
  int64_t last_step = 0;
  double last = std::numeric_limits<double>::quiet_NaN();
  // NaN only while every value is.
  double min = std::numeric_limits<double>::quiet_NaN();
  double max = std::numeric_limits<double>::quiet_NaN();

  // Adds points that continue the curve.
  void Extend(const Columns& points) {
    if (points.empty()) return;
    count += static_cast<int64_t>(points.size());
    last_step = points.steps.back();
    last = points.values.back();
    for (const double value : points.values) {
      if (value < min || std::isnan(min)) min = value;
      if (value > max || std::isnan(max)) max = value;
    }
  }
};

}  // namespace trackd
