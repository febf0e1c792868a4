// Queries on what users say about metrics besides their points: definitions, and summary values.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "storage/database/database.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {

// What the definition leaves unset stays as it was.
Status PutMetricDefinition(Transaction& tx, ExperimentId experiment,
                           const v1::MetricDefinition& definition);
StatusOr<std::vector<v1::MetricDefinition>> ListMetricDefinitions(Transaction& tx,
                                                                  ExperimentId experiment);
StatusOr<int64_t> CountMetricDefinitions(Transaction& tx, ExperimentId experiment);

Status PutSummaryValue(Transaction& tx, ExperimentId experiment, std::string_view name,
                       double value, bool replace);
StatusOr<std::map<std::string, double>> ListSummaryValues(Transaction& tx, ExperimentId experiment);

}  // namespace trackd::db
