// Computes the summaries of an experiment's metrics, for searches and listings.
#pragma once

#include <optional>
#include <vector>

#include "server/core/store/store.h"
#include "storage/tables/experiments.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// The metric with this tag is a placeholder that holds the experiment's last step.
inline constexpr std::string_view kStepTag = "";

enum class MetricDepth : uint8_t {
  // Only what is known without reading a whole series. Leaves out some of `min`, `max` and `best`.
  kQuick,
  kFull,
};

// Computes all metrics, or only those with `tag`. They are sorted by mode and tag.
StatusOr<std::vector<v1::Metric>> WorkOutMetrics(Transaction& tx, ExperimentId experiment,
                                                 std::optional<std::string_view> tag,
                                                 MetricDepth depth);

// Fills in the params and the other details, with the saved metrics if they are current.
Status LoadDetails(Transaction& tx, db::Experiment& experiment, MetricDepth depth);

// Saves the metrics of some experiments that are no longer running. Returns whether more remain.
StatusOr<bool> SaveMetricsAtRest(Store& store);

}  // namespace trackd
