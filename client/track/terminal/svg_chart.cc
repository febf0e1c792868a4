#include "client/track/terminal/svg_chart.h"

#include <pugixml.hpp>

#include <array>
#include <sstream>

#include "base/text.h"
#include "client/track/terminal/axes.h"
#include "client/track/terminal/terminal.h"

namespace trackd {
namespace {

// Okabe and Ito's palette, which colour-blind readers can tell apart, without its pale yellow.
constexpr std::array kPalette = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                 "#e69f00", "#56b4e9", "#000000"};
constexpr std::array kDashes = {"none", "6 3", "2 2"};

constexpr double kFigureWidth = 720;
constexpr double kLeft = 84;
constexpr double kRight = 680;
constexpr double kTop = 16;
constexpr double kBottom = 376;
constexpr double kLegendTop = 440;
constexpr double kLegendRow = 18;
constexpr int kMostInLegend = 21;
constexpr size_t kWidestLegendLabel = 80;

using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

pugi::xml_node AddElement(pugi::xml_node parent, const char* name, Attributes attributes) {
  pugi::xml_node node = parent.append_child(name);
  for (const auto& [key, value] : attributes) node.append_attribute(key) = value.c_str();
  return node;
}

std::string Pixels(double number) { return fmt::format("{:.1f}", number); }

class Figure {
 public:
  Figure(const v1::Chart& chart, bool logarithmic)
      : chart_(chart), x_(Scale::OfX(chart)), values_(Scale::OfValues(chart, logarithmic)) {
    const double height = kLegendTop + kLegendRow * std::min(chart.lines_size(), kMostInLegend + 1);
    svg_ = AddElement(document_, "svg",
                      {{"xmlns", "http://www.w3.org/2000/svg"},
                       {"width", Pixels(kFigureWidth)},
                       {"height", Pixels(height)},
                       {"viewBox", fmt::format("0 0 {} {}", kFigureWidth, height)},
                       {"font-family", "sans-serif"},
                       {"font-size", "12"}});
    AddElement(svg_, "title", {}).text() = Printable(chart.tag()).c_str();
    AddElement(svg_, "rect", {{"width", "100%"}, {"height", "100%"}, {"fill", "white"}});
  }

  std::string Draw() {
    DrawAxes();
    for (int i = 0; i < chart_.lines_size(); ++i) DrawBand(i);
    for (int i = 0; i < chart_.lines_size(); ++i) DrawLine(i);
    DrawLegend();
    std::ostringstream out;
    document_.save(out, "");
    return std::move(out).str();
  }

 private:
  static const char* ColorOf(int line) { return kPalette.at(line % kPalette.size()); }
  double Across(double x) const { return std::lerp(kLeft, kRight, x_.PlaceOf(x).value_or(0)); }
  double Up(double value) const {
    return std::lerp(kBottom, kTop, values_.PlaceOf(value).value_or(0));
  }

  pugi::xml_node AddText(double x, double y, const char* anchor, const std::string& text) {
    pugi::xml_node node =
        AddElement(svg_, "text", {{"x", Pixels(x)}, {"y", Pixels(y)}, {"text-anchor", anchor}});
    node.text() = Printable(text).c_str();
    return node;
  }

  void AddStroke(const std::string& path, int line) {
    AddElement(svg_, "path",
               {{"d", path},
                {"fill", "none"},
                {"stroke", ColorOf(line)},
                {"stroke-width", "1.5"},
                {"stroke-linejoin", "round"},
                {"stroke-linecap", "round"},
                {"stroke-dasharray", kDashes.at(line / kPalette.size() % kDashes.size())}});
  }

  void DrawAxes() {
    std::string grid;
    for (const auto& [place, label] : x_.Ticks(chart_.x() == "time" ? 4 : 8)) {
      const double across = std::lerp(kLeft, kRight, place);
      grid += fmt::format("M{:.1f} {}V{}", across, kTop, kBottom);
      AddText(across, kBottom + 18, chart_.x() == "time" && place > 0.9 ? "end" : "middle", label);
    }
    for (const auto& [place, label] : values_.Ticks(8)) {
      const double up = std::lerp(kBottom, kTop, place);
      grid += fmt::format("M{} {:.1f}H{}", kLeft, up, kRight);
      AddText(kLeft - 8, up + 4, "end", label);
    }
    AddElement(svg_, "path", {{"d", grid}, {"stroke", "#e5e5e5"}});
    AddElement(svg_, "path",
               {{"d", fmt::format("M{} {}V{}H{}", kLeft, kTop, kBottom, kRight)},
                {"stroke", "#555555"},
                {"fill", "none"}});
    AddText((kLeft + kRight) / 2, kBottom + 40, "middle", chart_.x());
    AddText(-(kTop + kBottom) / 2, 18, "middle", chart_.tag()).append_attribute("transform") =
        "rotate(-90)";
  }

  void DrawBand(int index) {
    const v1::ChartLine& line = chart_.lines(index);
    std::string outline;
    for (int i = 0; i < line.x_size(); ++i)
      outline += fmt::format("{:.1f},{:.1f} ", Across(line.x(i)), Up(BandAt(line, i).second));
    for (int i = line.x_size(); i-- > 0;)
      outline += fmt::format("{:.1f},{:.1f} ", Across(line.x(i)), Up(BandAt(line, i).first));
    // The stroke keeps a spike of one bucket visible.
    AddElement(svg_, "polygon",
               {{"points", outline},
                {"fill", ColorOf(index)},
                {"stroke", ColorOf(index)},
                {"stroke-width", "0.7"},
                {"opacity", "0.2"}});
  }

  void DrawLine(int index) {
    const v1::ChartLine& line = chart_.lines(index);
    std::string path;
    bool is_down = false;
    for (int i = 0; i < line.x_size(); ++i) {
      const bool goes_on = is_down && !HasGapBefore(line, i);
      is_down = values_.PlaceOf(line.mean(i)).has_value();
      // "h0" makes a dot of a point that stays alone.
      if (is_down)
        path += fmt::format("{}{:.1f} {:.1f}{}", goes_on ? "L" : "M", Across(line.x(i)),
                            Up(line.mean(i)), goes_on ? "" : "h0");
    }
    for (const double x : line.nonfinite_x())
      path += fmt::format("M{:.1f} {}l6 6m0 -6l-6 6", Across(x) - 3, kBottom - 3);
    AddStroke(path, index);
  }

  void DrawLegend() {
    const int shown = std::min(chart_.lines_size(), kMostInLegend);
    for (int i = 0; i < shown; ++i) {
      const v1::ChartLine& line = chart_.lines(i);
      const double up = kLegendTop + kLegendRow * i;
      AddStroke(fmt::format("M{} {}h24", kLeft, up - 4), i);
      AddText(kLeft + 32, up, "start",
              CutToWidth(Printable(line.label()), kWidestLegendLabel) +
                  (line.std().empty() ? "" : fmt::format(" (n = {})", line.experiment_ids_size())));
    }
    if (shown < chart_.lines_size())
      AddText(kLeft + 32, kLegendTop + kLegendRow * shown, "start",
              fmt::format("and {} more", chart_.lines_size() - shown));
  }

  const v1::Chart& chart_;
  const Scale x_;
  const Scale values_;
  pugi::xml_document document_;
  pugi::xml_node svg_;
};

}  // namespace

std::string ToSvg(const v1::Chart& chart, bool logarithmic) {
  return Figure(chart, logarithmic).Draw();
}

}  // namespace trackd
