// Which curves a chart has, and what its lines are called.
#pragma once

#include <memory>

#include "server/core/charts/tiled_curve.h"
#include "server/core/store/notices.h"
#include "storage/tables/experiments.h"
#include "trackd/v1/charts.pb.h"

namespace trackd {

struct ChosenCurve {
  std::shared_ptr<const SeriesReader> reader;
  TiledCurve curve;
  std::string experiment_id;
};

struct ChosenLine {
  std::string label;
  std::string mode;
  // One, unless the line is a group's.
  std::vector<ChosenCurve> members;
};

struct ChosenCurves {
  // The name of the axis.
  std::string x;
  std::vector<ChosenLine> lines;
  // Whether max_experiments has left any out.
  bool more = false;
};

// For one of the request's tags. InvalidArgument: there are more than `most_curves`, or a field or
// the x axis is unknown.
StatusOr<ChosenCurves> ChooseCurves(Transaction& tx, const v1::ReadChartsRequest& request,
                                    const std::string& tag, size_t most_curves, double now,
                                    Notices::List& notices);

}  // namespace trackd
