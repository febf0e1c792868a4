#pragma once

#include <span>

#include "trackd/v1/model.pb.h"

namespace trackd {

// What an experiment's definitions say about one metric. For the x axis and the goal separately, a
// definition that names the metric comes first, and then the longest pattern that matches it.
v1::MetricDefinition DefinitionOf(std::span<const v1::MetricDefinition> definitions,
                                  std::string_view mode, std::string_view tag);

}  // namespace trackd
