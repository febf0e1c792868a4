// How users name a metric: by its tag, or as "mode/tag". Both a mode and a tag may have slashes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trackd {

// "tag" if the mode is empty, else "mode/tag".
std::string FullMetricName(std::string_view mode, std::string_view tag);

// One way to interpret a metric name.
struct MetricReading {
  // If unset, any mode matches.
  std::optional<std::string_view> mode;
  std::string_view tag;
};

// Returns the interpretations of `name` in order of precedence: a tag with the empty mode, each
// "mode/tag" split from the shortest mode on, and last a tag in any mode. They point into `name`.
std::vector<MetricReading> ReadingsOf(std::string_view name);

// Whether any reading of `name` fits this metric.
bool NamesMetric(std::string_view name, std::string_view mode, std::string_view tag);

}  // namespace trackd
