#pragma once

#include <vector>

#include "server/core/store.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::DescribeExperimentResponse> DescribeExperiment(
    Store& store, const v1::DescribeExperimentRequest& request);

// The curves over all ranks, then the others by rank, mode and tag.
StatusOr<std::vector<v1::SeriesSummary>> SummarizeSeries(Transaction& tx, int64_t experiment);

}  // namespace trackd
