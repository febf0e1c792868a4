// What an experiment's metrics come to, for searches and listings.
#pragma once

#include <optional>
#include <vector>

#include "server/core/store/store.h"
#include "storage/tables/experiments.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Among the metrics, the one with this tag has the experiment's last step as its value.
inline constexpr std::string_view kStepTag = "";

enum class MetricDepth : uint8_t {
  // What is at hand without reading a history. Leaves out some of `min`, `max` and `best`.
  kQuick,
  kFull,
};

// Works them out, by mode and tag: all, or only those with one tag.
StatusOr<std::vector<v1::Metric>> WorkOutMetrics(Transaction& tx, ExperimentId experiment,
                                                 std::optional<std::string_view> tag,
                                                 MetricDepth depth);

// Fills in the params and the other details, with the saved metrics if they are current.
Status LoadDetails(Transaction& tx, db::Experiment& experiment, MetricDepth depth);

// Saves the metrics of some experiments that have come to rest. Returns whether more wait.
StatusOr<bool> SaveMetricsAtRest(Store& store);

}  // namespace trackd
