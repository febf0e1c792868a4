#include "client/track/terminal/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/text.h"
#include "client/track/terminal/terminal.h"

namespace trackd {
namespace {

constexpr std::array kColors = {Style::kBlue,    Style::kRed,  Style::kGreen, Style::kYellow,
                                Style::kMagenta, Style::kCyan, Style::kPlain, Style::kDim};
constexpr std::string_view kMarks = "*o+x#@%=";
// The dots of a Braille cell.
constexpr int kDotsAcross = 2;
constexpr int kDotsDown = 4;
constexpr size_t kRowsPerLabel = 4;

struct Range {
  // Wide enough for any difference of steps or of values.
  long double low = HUGE_VALL;
  long double high = -HUGE_VALL;

  void Take(long double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  // From 0 to 1.
  double PlaceOf(long double value) const {
    return high > low ? static_cast<double>((value - low) / (high - low)) : 0.5;
  }
  long double At(double place) const { return low + (high - low) * place; }
};

class Canvas {
 public:
  Canvas(size_t columns, size_t rows, bool marks)
      : columns_(columns), rows_(rows), marks_(marks), cells_(columns * rows) {}

  // From 0 to 1, rightwards and upwards.
  struct Place {
    double x;
    double y;
  };

  void DrawLine(Place from, Place to, size_t curve) {
    const auto across = static_cast<double>(columns_ * kDotsAcross - 1);
    const auto down = static_cast<double>(rows_ * kDotsDown - 1);
    const int count = static_cast<int>(std::max(std::abs(to.x - from.x) * across,
                                                std::abs(to.y - from.y) * down)) +
                      1;
    for (int i = 0; i <= count; ++i) {
      const double share = static_cast<double>(i) / count;
      const auto x = static_cast<size_t>(std::lround(std::lerp(from.x, to.x, share) * across));
      const auto y = static_cast<size_t>(std::lround((1 - std::lerp(from.y, to.y, share)) * down));
      Dots& cell = cells_.at(y / kDotsDown * columns_ + x / kDotsAcross);
      constexpr std::array<std::array<unsigned, kDotsDown>, kDotsAcross> kBits = {
          {{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}}};
      cell.bits |= kBits.at(x % kDotsAcross).at(y % kDotsDown);
      cell.curve = curve;
    }
  }

  std::string Line(size_t row) const {
    std::string line;
    for (size_t column = 0; column < columns_; ++column) {
      const Dots& cell = cells_[row * columns_ + column];
      line += cell.bits == 0 ? " " : Draw(cell.bits, cell.curve);
    }
    return line.erase(line.find_last_not_of(' ') + 1);
  }

  std::string Draw(unsigned bits, size_t curve) const {
    if (marks_) return {kMarks[curve % kMarks.size()]};
    // U+2800 and the bits, in UTF-8.
    return Styled(std::string{'\xE2', static_cast<char>(0xA0 | (bits >> 6)),
                              static_cast<char>(0x80 | (bits & 0x3F))},
                  kColors.at(curve % kColors.size()));
  }

 private:
  struct Dots {
    unsigned bits = 0;
    size_t curve = 0;
  };

  const size_t columns_;
  const size_t rows_;
  const bool marks_;
  std::vector<Dots> cells_;
};

void PrintStepAxis(const Range& steps, size_t indent, size_t columns) {
  std::string axis;
  std::string labels;
  const auto label_at = [&](size_t column) {
    return fmt::format("{:.0f}",
                       steps.At(static_cast<double>(column) / static_cast<double>(columns - 1)));
  };
  const size_t widest = std::max(label_at(0).size(), label_at(columns - 1).size());
  const auto gaps = static_cast<size_t>(std::clamp<long double>(
      std::min<long double>(steps.high - steps.low, static_cast<long double>(columns) /
                                                        static_cast<long double>(2 * widest + 4)),
      1, 4));
  for (size_t column = 0, tick = 0; column < columns; ++column) {
    const bool ticked = column == tick * (columns - 1) / gaps;
    axis += ticked ? "┬" : "─";
    if (!ticked) continue;
    const std::string label =
        fmt::format("{:.0f}", steps.At(static_cast<double>(tick++) / static_cast<double>(gaps)));
    const size_t start = std::min(column - std::min(column, label.size() / 2),
                                  columns - std::min(columns, label.size()));
    labels.resize(std::max(labels.size(), start), ' ');
    labels += label;
  }
  fmt::print("{0:{1}} └{2}\n{0:{1}}  {3}\n", "", indent, axis, labels);
}

}  // namespace

void PrintChart(const std::vector<ChartCurve>& curves, const ChartOptions& options) {
  const auto scaled = [&](double value) { return options.logarithmic ? std::log10(value) : value; };
  Range steps;
  Range values;
  for (const auto& [label, points] : curves) {
    for (int i = 0; i < points.steps_size(); ++i) {
      steps.Take(static_cast<long double>(points.steps(i)));
      if (std::isfinite(scaled(points.values(i)))) values.Take(scaled(points.values(i)));
    }
  }
  if (values.low > values.high) values = {0, 0};
  if (steps.low > steps.high) steps = {0, 0};
  // A single value lies in the middle.
  const long double margin = values.low == 0 ? 1 : std::abs(values.low) / 10;
  if (values.low == values.high) values = {values.low - margin, values.high + margin};
  if (steps.low == steps.high) steps = {steps.low - 1, steps.high + 1};

  const size_t rows = std::max<size_t>(options.height, 5) - 2;
  std::vector<std::string> labels(rows);
  size_t indent = 1;
  for (size_t row = 0; row < rows; ++row) {
    if (row + 1 < rows && (row % kRowsPerLabel != 0 || row + 2 >= rows)) continue;
    const auto value = static_cast<double>(
        values.At(1 - static_cast<double>(row) / static_cast<double>(rows - 1)));
    labels[row] = fmt::format("{:.4g}", options.logarithmic ? std::pow(10, value) : value);
    indent = std::max(indent, labels[row].size());
  }
  const size_t columns = std::max(options.width, indent + 12) - indent - 2;
  Canvas canvas(columns, rows, curves.size() > 1 && !UsesColor());
  std::vector<int64_t> undrawn(curves.size());
  for (size_t curve = curves.size(); curve-- > 0;) {
    const v1::Points& points = curves[curve].points;
    std::optional<Canvas::Place> last;
    for (int i = 0; i < points.steps_size(); ++i) {
      if (!std::isfinite(scaled(points.values(i)))) {
        ++undrawn[curve];
        last.reset();
        continue;
      }
      const Canvas::Place place{steps.PlaceOf(static_cast<long double>(points.steps(i))),
                                values.PlaceOf(scaled(points.values(i)))};
      canvas.DrawLine(last.value_or(place), place, curve);
      last = place;
    }
  }

  for (size_t row = 0; row < rows; ++row)
    fmt::print("{:>{}} {}{}\n", labels[row], indent, labels[row].empty() ? "│" : "┤",
               canvas.Line(row));
  PrintStepAxis(steps, indent, columns);
  for (size_t curve = 0; curve < curves.size(); ++curve) {
    const v1::Points& points = curves[curve].points;
    const std::string end =
        points.steps().empty() ? "no points"
                               : fmt::format("{} at step {}", NumberText(*points.values().rbegin()),
                                             *points.steps().rbegin());
    const std::string gaps =
        undrawn[curve] == 0 ? ""
                            : fmt::format("; has {}", options.logarithmic ? "values <= 0 or NaN"
                                                                          : "NaN or infinity");
    fmt::print(
        "{:{}}  {} {}  {}\n", "", indent, canvas.Draw(0xFF, curve),
        CutToWidth(Printable(curves[curve].label),
                   std::max(columns - std::min(columns, end.size() + gaps.size() + 4), size_t{12})),
        Styled(end + gaps, Style::kDim));
  }
}

}  // namespace trackd
