// What the terminal's charts and the SVG ones share: their scales, ticks and bands.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "trackd/v1/charts.pb.h"

namespace trackd {

struct Tick {
  // From 0 to 1.
  double place = 0;
  std::string label;
};

// Maps the values of one axis to places from 0 to 1.
class Scale {
 public:
  // Both cover all that is drawn of the chart's lines.
  static Scale OfX(const v1::Chart& chart);
  static Scale OfValues(const v1::Chart& chart, bool logarithmic);

  // None if the value has no place, as 0 has none on a logarithmic scale.
  std::optional<double> PlaceOf(double value) const;
  double ValueAt(double place) const;

  // At round values. There are about `count`, and never more.
  std::vector<Tick> Ticks(size_t count) const;
  std::string Text(double value) const;

 private:
  enum class Kind : uint8_t { kLinear, kLogarithmic, kSteps, kTime, kDuration };

  explicit Scale(Kind kind) : kind_(kind) {}
  void Include(double value);
  // Gives a range of one value or none some room.
  void Widen();
  long double RoundStep(long double least) const;

  Kind kind_;
  // Wide enough for any difference of two doubles.
  long double low_ = HUGE_VALL;
  long double high_ = -HUGE_VALL;
};

// The band around bucket `i` of a line: one standard deviation for a group, and otherwise the
// lowest and the highest value.
std::pair<double, double> BandAt(const v1::ChartLine& line, int i);

// Whether one experiment's line has a NaN or an infinity between bucket `i` and the one before.
bool HasGapBefore(const v1::ChartLine& line, int i);

}  // namespace trackd
