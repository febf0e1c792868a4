#include "client/track/terminal/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/text.h"
#include "client/track/terminal/axes.h"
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

void PrintXAxis(const Scale& scale, size_t indent, size_t columns) {
  const size_t widest =
      std::max(scale.Text(scale.ValueAt(0)).size(), scale.Text(scale.ValueAt(1)).size());
  std::vector<bool> ticked(columns);
  std::string labels;
  for (const auto& [place, label] : scale.Ticks(std::clamp<size_t>(columns / (widest + 4), 2, 6))) {
    const auto column = static_cast<size_t>(std::lround(place * static_cast<double>(columns - 1)));
    const size_t start = std::min(column - std::min(column, label.size() / 2),
                                  columns - std::min(columns, label.size()));
    if (!labels.empty() && start <= labels.size()) continue;
    ticked[column] = true;
    labels.resize(start, ' ');
    labels += label;
  }
  std::string axis;
  for (const bool tick : ticked) axis += tick ? "┬" : "─";
  fmt::print("{0:{1}} └{2}\n{0:{1}}  {3}\n", "", indent, axis, labels);
}

// A group's band is drawn as dotted edges. One experiment's is filled, so that a spike shows.
void DrawBand(const v1::ChartLine& line, const Scale& x, const Scale& values, size_t curve,
              Canvas& canvas) {
  const bool is_group = !line.std().empty();
  for (int i = 0; i < line.x_size(); i += is_group ? 3 : 1) {
    const auto [low, high] = BandAt(line, i);
    const double across = x.PlaceOf(line.x(i)).value_or(0);
    const std::optional<double> top = values.PlaceOf(high);
    if (!top || low == high) continue;
    const Canvas::Place upper{across, *top};
    const Canvas::Place lower{across, values.PlaceOf(low).value_or(0)};
    canvas.DrawLine(lower, is_group ? lower : upper, curve);
    canvas.DrawLine(upper, upper, curve);
  }
}

// Returns whether every value has a place.
bool DrawMeans(const v1::ChartLine& line, const Scale& x, const Scale& values, size_t curve,
               Canvas& canvas) {
  bool is_whole = line.nonfinite_x().empty();
  std::optional<Canvas::Place> last;
  for (int i = 0; i < line.x_size(); ++i) {
    const std::optional<double> up = values.PlaceOf(line.mean(i));
    is_whole = is_whole && up;
    if (!up || HasGapBefore(line, i)) last.reset();
    if (!up) continue;
    const Canvas::Place place{x.PlaceOf(line.x(i)).value_or(0), *up};
    canvas.DrawLine(last.value_or(place), place, curve);
    last = place;
  }
  return is_whole;
}

std::string EndText(const v1::Chart& chart, const v1::ChartLine& line, const Scale& x) {
  if (!line.has_last()) return "no points";
  std::string value = NumberText(line.last().value());
  if (!line.std().empty() && std::isfinite(*line.std().rbegin()))
    value += fmt::format(" ± {:.3g}", *line.std().rbegin());
  return fmt::format(
      "{} at {} {}{}", value, chart.x(), x.Text(line.last().x()),
      line.std().empty() ? "" : "; " + Counted(line.experiment_ids_size(), "experiment"));
}

}  // namespace

void PrintChart(const v1::Chart& chart, const DrawingOptions& options) {
  const Scale x = Scale::OfX(chart);
  const Scale values = Scale::OfValues(chart, options.logarithmic);
  const size_t rows = std::max<size_t>(options.height, 5) - 2;
  std::vector<std::string> labels(rows);
  size_t indent = 1;
  for (size_t row = 0; row < rows; ++row) {
    if (row + 1 < rows && (row % kRowsPerLabel != 0 || row + 2 >= rows)) continue;
    labels[row] = fmt::format(
        "{:.4g}", values.ValueAt(1 - static_cast<double>(row) / static_cast<double>(rows - 1)));
    indent = std::max(indent, labels[row].size());
  }
  const size_t columns = std::max(options.width, indent + 12) - indent - 2;

  const bool uses_marks = chart.lines_size() > 1 && !UsesColor();
  Canvas canvas(columns, rows, uses_marks);
  std::vector<bool> is_whole(chart.lines_size());
  for (int i = chart.lines_size(); i-- > 0;) {
    // A mark fills a whole cell, so a dotted edge would look like a line.
    if (chart.lines(i).std().empty() ? !options.smoothed : !uses_marks)
      DrawBand(chart.lines(i), x, values, i, canvas);
  }
  for (int i = chart.lines_size(); i-- > 0;)
    is_whole[i] = DrawMeans(chart.lines(i), x, values, i, canvas);

  for (size_t row = 0; row < rows; ++row)
    fmt::print("{:>{}} {}{}\n", labels[row], indent, labels[row].empty() ? "│" : "┤",
               canvas.Line(row));
  PrintXAxis(x, indent, columns);
  for (int i = 0; i < chart.lines_size(); ++i) {
    std::string end = EndText(chart, chart.lines(i), x);
    if (!is_whole[i])
      end += options.logarithmic ? "; has values <= 0 or NaN" : "; has NaN or infinity";
    fmt::print("{:{}}  {} {}  {}\n", "", indent, canvas.Draw(0xFF, i),
               CutToWidth(Printable(chart.lines(i).label()),
                          std::max(columns - std::min(columns, end.size() + 4), size_t{12})),
               Styled(end, Style::kDim));
  }
}

}  // namespace trackd
