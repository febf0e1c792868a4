#include "client/track/terminal/axes.h"

#include <algorithm>
#include <array>
#include <map>

#include "client/track/terminal/terminal.h"

namespace trackd {

std::pair<double, double> BandAt(const v1::ChartLine& line, int i) {
  if (line.std().empty()) return {line.min(i), line.max(i)};
  const double deviation = std::isfinite(line.std(i)) ? line.std(i) : 0;
  return {line.mean(i) - deviation, line.mean(i) + deviation};
}

bool HasGapBefore(const v1::ChartLine& line, int i) {
  if (i == 0 || !line.std().empty()) return false;
  const auto next = std::ranges::upper_bound(line.nonfinite_x(), line.x(i - 1));
  return next != line.nonfinite_x().end() && *next < line.x(i);
}

Scale Scale::OfX(const v1::Chart& chart) {
  const std::map<std::string, Kind> kinds = {
      {"step", Kind::kSteps}, {"time", Kind::kTime}, {"elapsed", Kind::kDuration}};
  Scale scale(kinds.contains(chart.x()) ? kinds.at(chart.x()) : Kind::kLinear);
  for (const v1::ChartLine& line : chart.lines()) {
    for (const double x : line.x()) scale.Include(x);
    for (const double x : line.nonfinite_x()) scale.Include(x);
    if (line.has_last()) scale.Include(line.last().x());
  }
  if (!chart.exact() && chart.x() == "step" && chart.first_edge() == 0) scale.Include(0);
  scale.Widen();
  return scale;
}

Scale Scale::OfValues(const v1::Chart& chart, bool logarithmic) {
  Scale scale(logarithmic ? Kind::kLogarithmic : Kind::kLinear);
  for (const v1::ChartLine& line : chart.lines()) {
    for (int i = 0; i < line.x_size(); ++i) {
      const auto [low, high] = BandAt(line, i);
      for (const double value : {low, line.mean(i), high}) scale.Include(value);
    }
  }
  scale.Widen();
  return scale;
}

void Scale::Include(double value) {
  const long double scaled = kind_ == Kind::kLogarithmic ? std::log10(value) : value;
  if (!std::isfinite(scaled)) return;
  low_ = std::min(low_, scaled);
  high_ = std::max(high_, scaled);
}

void Scale::Widen() {
  if (low_ > high_) low_ = high_ = 0;
  if (low_ < high_) return;
  const long double margin = kind_ == Kind::kLinear && low_ != 0 ? std::abs(low_) / 10 : 1;
  low_ -= margin;
  high_ += margin;
}

std::optional<double> Scale::PlaceOf(double value) const {
  const long double scaled = kind_ == Kind::kLogarithmic ? std::log10(value) : value;
  if (!std::isfinite(scaled)) return std::nullopt;
  return std::clamp(static_cast<double>((scaled - low_) / (high_ - low_)), 0.0, 1.0);
}

double Scale::ValueAt(double place) const {
  const auto scaled = static_cast<double>(low_ + (high_ - low_) * place);
  return kind_ == Kind::kLogarithmic ? std::pow(10, scaled) : scaled;
}

long double Scale::RoundStep(long double least) const {
  constexpr std::array kTimes = {1,   2,   5,    10,   15,   30,    60,    120,   300,
                                 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400};
  const bool is_time = kind_ == Kind::kTime || kind_ == Kind::kDuration;
  if (is_time && least > 0.5L && least <= kTimes.back())
    return *std::ranges::lower_bound(kTimes, least);
  const long double unit = is_time && least > 1 ? kTimes.back() : 1;
  if (kind_ == Kind::kSteps || kind_ == Kind::kTime || kind_ == Kind::kLogarithmic)
    least = std::max(least, 1.0L);
  const long double power = unit * std::pow(10.0L, std::floor(std::log10(least / unit)));
  for (const int factor : {1, 2, 5}) {
    if (power * factor >= least) return power * factor;
  }
  return power * 10;
}

std::vector<Tick> Scale::Ticks(size_t count) const {
  // A logarithmic scale with too few powers of ten gets the ticks of a linear one.
  const bool by_powers = kind_ == Kind::kLogarithmic && high_ - low_ >= 2;
  Scale even = *this;
  if (kind_ == Kind::kLogarithmic && !by_powers) {
    even = Scale(Kind::kLinear);
    even.Include(ValueAt(0));
    even.Include(ValueAt(1));
    even.Widen();
  }
  const long double step = even.RoundStep((even.high_ - even.low_) /
                                          static_cast<long double>(std::max<size_t>(count, 2) - 1));
  const long double first = std::ceil(even.low_ / step);
  std::vector<Tick> ticks;
  for (size_t i = 0; i < count && (first + i) * step <= even.high_; ++i) {
    // Adding 0 turns -0 into 0.
    const double value =
        static_cast<double>(by_powers ? std::pow(10.0L, (first + i) * step) : (first + i) * step) +
        0.0;
    if (const std::optional<double> place = PlaceOf(value)) ticks.push_back({*place, Text(value)});
  }
  return ticks;
}

std::string Scale::Text(double value) const {
  if (kind_ == Kind::kTime) return DateText(value);
  if (kind_ == Kind::kDuration && value >= 60 && std::fmod(value, 60) == 0)
    return DurationText(value);
  if (kind_ == Kind::kDuration)
    return value >= 3600 ? DurationText(value) : NumberText(value) + "s";
  return kind_ == Kind::kSteps ? fmt::format("{:.0f}", value) : NumberText(value);
}

}  // namespace trackd
