#pragma once

#include "server/core/store/store.h"
#include "trackd/v1/charts.pb.h"

namespace trackd {

// Also wishes for the tiles that its curves lack.
StatusOr<v1::ReadChartsResponse> ReadCharts(Store& store, const v1::ReadChartsRequest& request);

}  // namespace trackd
