#include "client/cli/connect.h"
#include "client/cli/present.h"
#include "client/cli/terminal.h"
#include "storage/base/text.h"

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

void PrintAsTable(const v1::Points& points) {
  size_t width = 4;
  for (const int64_t step : points.steps())
    width = std::max(width, fmt::formatted_size("{}", step));
  fmt::print("{:>{}}  {:19}  VALUE\n", "STEP", width, "TIME");
  for (int i = 0; i < points.steps_size(); ++i) {
    // The shortest text that gives the value back, at the precision in which it was logged.
    const double value = points.values(i);
    const auto narrow = static_cast<float>(value);
    fmt::print("{:>{}}  {}  {}\n", points.steps(i), width, DateText(points.wall_times(i)),
               narrow == value ? fmt::format("{}", narrow) : fmt::format("{}", value));
  }
}

}  // namespace

Status ScalarsCommand(const CommonOptions& common, const ScalarsOptions& options) {
  ASSIGN_OR_RETURN(const auto remote, Connect(common));
  ASSIGN_OR_RETURN(const v1::Experiment experiment,
                   FindExperiment(*remote, common, options.experiment));
  v1::ReadScalarsRequest request;
  request.set_experiment_id(experiment.id());
  request.set_mode(ToUtf8(options.mode));
  request.set_tag(ToUtf8(options.tag));
  if (options.rank) request.set_rank(*options.rank);
  request.set_all(options.all);
  ASSIGN_OR_RETURN(const v1::Points points, remote->ReadScalars(request));
  if (points.steps().empty())
    Note("no step has been passed by every rank yet; --rank N gives one rank's own values");
  common.json ? PrintAsJson(points) : PrintAsTable(points);
  return OkStatus();
}

}  // namespace trackd
