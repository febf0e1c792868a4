#include <unistd.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/id.h"
#include "base/names.h"
#include "base/suggest.h"
#include "base/text.h"
#include "client/track/commands/command.h"
#include "client/track/commands/commands.h"
#include "client/track/query/finder.h"
#include "client/track/terminal/chart.h"
#include "client/track/terminal/terminal.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

// As many as there are colours.
constexpr size_t kMaxCurves = 8;
constexpr int32_t kLargestSize = 1000;

class Plot final : public Command {
 public:
  Plot()
      : Command("plot", "Draw the curves of one tag in the terminal",
                "Examples: track plot loss baseline resnet --log\n          track plot "
                "eval/accuracy -f 'created > 1d'") {
    Operand("TAG", &tag_, "The tag that was logged, or MODE/TAG");
    TakeChoice(&experiments_, &filters_, "the newest with the tag");
    Option("--mode", "MODE", &mode_, "Draw only this mode (default: one curve for each mode)");
    Option("--rank", "N", &query_.rank,
           "The rank (default: the lowest, or all ranks if logged with reduce)");
    Option("--from", "STEP", &query_.from_step, "Start at this step");
    Option("--to", "STEP", &query_.to_step, "End at this step, and include it");
    Flag("--log", &logarithmic_, "Use a logarithmic scale");
    Option("--width", "N", &width_, "The width in columns (default: the terminal's width)");
    Option("--height", "N", &height_,
           "The height in lines (default: 20, or less in a small terminal)");
  }

  Status Run() override {
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    ASSIGN_OR_RETURN(const std::vector<v1::Experiment> experiments, Choose(finder));
    const TerminalSize terminal = SizeOfTerminal(STDOUT_FILENO).value_or(TerminalSize{100, 40});
    const ChartOptions options{
        static_cast<size_t>(
            std::clamp(width_.value_or(static_cast<int32_t>(terminal.columns)), 20, kLargestSize)),
        static_cast<size_t>(
            std::clamp(height_.value_or(std::min(20, static_cast<int32_t>(terminal.rows) - 6)), 5,
                       kLargestSize)),
        logarithmic_};
    std::vector<ChartCurve> curves;
    bool more = false;
    for (const v1::Experiment& experiment : experiments) {
      const std::vector<v1::Metric> metrics = MetricsOf(experiment);
      if (metrics.empty() && !experiments_.empty()) Note(Message(NoSuchTag(experiment)));
      for (const v1::Metric& metric : metrics) {
        more = curves.size() == kMaxCurves;
        if (more) break;
        ScalarsOptions query = query_;
        query.mode = metric.mode();
        query.max_points = 4 * options.width;
        ASSIGN_OR_RETURN(v1::ReadScalarsResponse read,
                         finder.Scalars(experiment.id(), metric.tag(), query));
        const bool shares_name =
            std::ranges::count(experiments, experiment.name(), &v1::Experiment::name) > 1;
        curves.push_back({experiment.name() + (shares_name ? " " + ShortId(experiment.id()) : "") +
                              (metric.mode().empty() ? "" : " (" + metric.mode() + ")"),
                          std::move(*read.mutable_points())});
      }
    }
    if (curves.empty())
      return NotFound("{} the series {}",
                      experiments_.empty() ? "no matching experiment has" : "none of them has",
                      Quoted(tag_));
    PrintLine(tag_, Style::kBold);
    PrintChart(curves, options);
    if (more)
      Note(fmt::format("only the first {} curves are drawn; name the experiments, or give --mode",
                       kMaxCurves));
    return OkStatus();
  }

 private:
  StatusOr<std::vector<v1::Experiment>> Choose(const Finder& finder) const {
    if (!experiments_.empty()) return finder.Choose(experiments_, filters_);
    if (mode_ == kSystemMode) return Invalid("for system metrics, name the experiments");
    Finder::Query query{.filters = filters_, .limit = kMaxCurves + 1};
    query.filters.push_back(fmt::format("metrics.{} exists", FilterText(tag_)));
    ASSIGN_OR_RETURN(const v1::ListExperimentsResponse listed, finder.List(query));
    return std::vector(listed.experiments().begin(), listed.experiments().end());
  }

  std::vector<v1::Metric> MetricsOf(const v1::Experiment& experiment) const {
    if (mode_ == kSystemMode) {
      v1::Metric metric;
      metric.set_mode(*mode_);
      metric.set_tag(tag_);
      return {metric};
    }
    std::vector<v1::Metric> metrics;
    for (const v1::Metric& metric : experiment.metrics()) {
      const bool named = NamesMetric(tag_, metric.mode(), metric.tag());
      if (named && !metric.of_checkpoints() && metric.mode() == mode_.value_or(metric.mode()))
        metrics.push_back(metric);
    }
    return metrics;
  }

  Status NoSuchTag(const v1::Experiment& experiment) const {
    Suggester suggester(tag_);
    for (const v1::Metric& metric : experiment.metrics()) suggester.Consider(metric.tag());
    return NotFound("{} has no series {}{}{}", Quoted(experiment.name()), Quoted(tag_),
                    mode_ ? " in that mode" : "", suggester.Question());
  }

  std::string tag_;
  ScalarsOptions query_;
  std::vector<std::string> experiments_;
  std::vector<std::string> filters_;
  std::optional<std::string> mode_;
  bool logarithmic_ = false;
  std::optional<int32_t> width_;
  std::optional<int32_t> height_;
};

}  // namespace

void AddPlot(Commands& commands) { commands.push_back(std::make_unique<Plot>()); }

}  // namespace trackd
