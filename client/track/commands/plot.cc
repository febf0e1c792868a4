#include <unistd.h>

#include "client/track/commands/commands.h"
#include "client/track/query/json.h"
#include "client/track/terminal/chart.h"
#include "client/track/terminal/svg_chart.h"
#include "client/track/terminal/terminal.h"

namespace trackd {
namespace {

constexpr int32_t kLargestSize = 1000;

class Plot final : public Command {
 public:
  Plot()
      : Command("plot", "Draw the curves of one tag, in the terminal or as a figure",
                "Examples: track plot loss baseline resnet --log\n"
                "          track plot eval/loss -f 'created > 1d' --group-by lr --x tokens -o "
                "loss.svg") {
    Operand("TAG", &tag_, "The tag that was logged, or MODE/TAG");
    TakeChoice(&experiments_, &options_.filters, "all with the tag, newest first");
    Option("--mode", "MODE", &options_.mode,
           "Draw only this mode (default: one curve for each mode)");
    Option("--rank", "N", &options_.rank,
           "The rank (default: the lowest, or all ranks if logged with reduce)");
    Option("-x,--x", "X", &options_.x,
           "The x axis: step, time, elapsed or another tag (default: as defined, or step)");
    Option("--from", "X", &options_.from_x, "Start at this x");
    Option("--to", "X", &options_.to_x, "End at this x, and include it");
    TakeGrouping(
        &group_by_,
        "Draw the mean and standard deviation of the experiments that agree in this field");
    Option("--smoothing", "WEIGHT", &smoothing_,
           "Draw a moving average; give a weight below 1, such as 0.9");
    Option("--buckets", "N", &buckets_,
           "Cut the x axis into at most N buckets (default: 1000, or what fits the terminal)");
    Flag("--log", &logarithmic_, "Use a logarithmic scale");
    Option("-o,--output", "FILE", &output_, "Write a figure to this SVG file");
    Option("--width", "N", &width_, "The width in columns (default: the terminal's width)");
    Option("--height", "N", &height_,
           "The height in lines (default: 20, or less in a small terminal)");
    TakeJson();
  }

  Status Run() override {
    if (!experiments_.empty() && !options_.filters.empty())
      return Invalid("give experiments or filters, not both");
    if (!output_.empty() && Path(output_).extension() != ".svg")
      return Invalid("the figure is an SVG file; give a name that ends in .svg, not {}",
                     Quoted(output_));
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    for (const std::string& reference : experiments_) {
      ASSIGN_OR_RETURN(const v1::Experiment experiment, finder.Experiment(reference));
      options_.experiment_ids.push_back(experiment.id());
    }
    const bool in_terminal = !json_ && output_.empty();
    const DrawingOptions drawing = Drawing();
    options_.group_by = SplitFields(group_by_);
    options_.smoothing = smoothing_.value_or(0);
    options_.buckets =
        buckets_.value_or(in_terminal ? 2 * static_cast<int>(drawing.width) : options_.buckets);

    ASSIGN_OR_RETURN(
        v1::Chart chart,
        finder.Chart(tag_, options_, in_terminal && group_by_.empty() ? kMostLinesInTerminal : 0));
    if (chart.lines().empty())
      return NotFound(
          "{} the series {}",
          experiments_.empty() ? "no matching experiment has" : "none of the experiments has",
          Quoted(tag_));
    if (json_) PrintJson(JsonList(chart.lines(), LineFields));
    if (!output_.empty())
      return ReplaceFile(output_, ToSvg(chart, logarithmic_), Durability::kProcess);
    if (in_terminal) Print(chart, drawing);
    return OkStatus();
  }

 private:
  DrawingOptions Drawing() const {
    const TerminalSize terminal = SizeOfTerminal(STDOUT_FILENO).value_or(TerminalSize{100, 40});
    const int32_t width = width_.value_or(static_cast<int32_t>(terminal.columns));
    const int32_t height = height_.value_or(std::min(20, static_cast<int32_t>(terminal.rows) - 6));
    return {static_cast<size_t>(std::clamp(width, 20, kLargestSize)),
            static_cast<size_t>(std::clamp(height, 5, kLargestSize)), logarithmic_,
            smoothing_.value_or(0) > 0};
  }

  void Print(v1::Chart& chart, const DrawingOptions& drawing) const {
    const bool has_more = chart.more() || chart.lines_size() > kMostLinesInTerminal;
    while (chart.lines_size() > kMostLinesInTerminal) chart.mutable_lines()->RemoveLast();
    // Without this, one mode's line would not say which mode it is.
    for (v1::ChartLine& line : *chart.mutable_lines()) {
      const std::string suffix = " (" + line.mode() + ")";
      if (!line.mode().empty() && !line.label().ends_with(suffix)) *line.mutable_label() += suffix;
    }
    PrintLine(tag_, Style::kBold);
    PrintChart(chart, drawing);
    if (has_more)
      Note(
          fmt::format("only the first {} curves are drawn; name the experiments, or give --mode, "
                      "--group-by or --output",
                      kMostLinesInTerminal));
  }

  std::string tag_;
  ChartOptions options_;
  std::vector<std::string> experiments_;
  std::vector<std::string> group_by_;
  std::optional<double> smoothing_;
  std::optional<int32_t> buckets_;
  std::string output_;
  bool logarithmic_ = false;
  std::optional<int32_t> width_;
  std::optional<int32_t> height_;
};

}  // namespace

void AddPlot(Commands& commands) { commands.push_back(std::make_unique<Plot>()); }

}  // namespace trackd
