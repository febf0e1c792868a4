#include <algorithm>
#include <cmath>
#include <memory>
#include <string>

#include "client/track/commands/command.h"
#include "client/track/commands/commands.h"
#include "client/track/query/finder.h"
#include "client/track/terminal/terminal.h"
#include "trackd/param.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

// Point by point, since a series may have millions.
void PrintAsJson(const v1::Points& points) {
  fmt::print("[");
  for (int i = 0; i < points.steps_size(); ++i) {
    fmt::print(R"({}{{"step":{},"wall_time":{},"value":{}}})", i == 0 ? "" : ",\n ",
               points.steps(i), Param(points.wall_times(i)).json(), Param(points.values(i)).json());
  }
  fmt::print("]\n");
}

void PrintAsCsv(const v1::Points& points) {
  fmt::print("step,wall_time,value\n");
  for (int i = 0; i < points.steps_size(); ++i)
    fmt::print("{},{},{}\n", points.steps(i), ExactText(points.wall_times(i)),
               ExactText(points.values(i)));
}

void PrintAsTable(const v1::Points& points) {
  size_t width = 4;
  for (const int64_t step : points.steps())
    width = std::max(width, fmt::formatted_size("{}", step));
  PrintLine(fmt::format("{:>{}}  {:20}  VALUE", "STEP", width, "TIME"), Style::kBold);
  for (int i = 0; i < points.steps_size(); ++i) {
    // The shortest text that gives the value back, at the precision in which it was logged.
    const double value = points.values(i);
    const auto narrow = static_cast<float>(value);
    fmt::print(
        "{:>{}}  {}  {}\n", points.steps(i), width, DateText(points.wall_times(i)),
        narrow == value && std::isfinite(value) ? fmt::format("{}", narrow) : ExactText(value));
  }
}

class Scalars final : public Command {
 public:
  Scalars()
      : Command("scalars", "Print the points of one series",
                "Example: track scalars resnet loss --mode train --csv") {
    TakeExperiment(&experiment_);
    Operand("TAG", &tag_, "The tag that was logged");
    Option("--mode", "MODE", &query_.mode, "The mode, such as train or eval (default: no mode)");
    Option("--rank", "N", &query_.rank,
           "The rank (default: the lowest, or all ranks if logged with reduce)");
    Option("--from", "STEP", &query_.from_step, "Start at this step");
    Option("--to", "STEP", &query_.to_step, "End at this step, and include it");
    Option("--max-points", "N", &query_.max_points,
           "Downsample to at most N points, keeping the spikes");
    Flag("--all", &query_.all, "Include superseded points, such as those replaced after a restart");
    Flag("--csv", &csv_, "Print CSV");
    TakeJson();
  }

  Status Run() override {
    if (csv_ && json_) return Invalid("give --json or --csv, not both");
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    ASSIGN_OR_RETURN(const v1::Experiment experiment, finder.Experiment(experiment_));
    ASSIGN_OR_RETURN(const v1::ReadScalarsResponse read,
                     finder.Scalars(experiment.id(), tag_, query_));
    const v1::Points& points = read.points();
    if (points.steps().empty()) {
      Note(query_.from_step || query_.to_step
               ? "the series has no points at those steps"
               : "no step has been passed by every rank yet; --rank N gives one rank's own values");
    }
    if (read.downsampled()) Note(fmt::format("downsampled to {} points", points.steps_size()));
    if (csv_) {
      PrintAsCsv(points);
    } else {
      json_ ? PrintAsJson(points) : PrintAsTable(points);
    }
    return OkStatus();
  }

 private:
  std::string experiment_;
  std::string tag_;
  ScalarsOptions query_;
  bool csv_ = false;
};

}  // namespace

void AddScalars(Commands& commands) { commands.push_back(std::make_unique<Scalars>()); }

}  // namespace trackd
