// How users name a metric: by its tag, or as "mode/tag". Both a mode and a tag may have slashes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trackd {

// "tag" if the mode is empty, else "mode/tag".
std::string FullMetricName(std::string_view mode, std::string_view tag);

// One way to read a name.
struct MetricReading {
  // None stands for any mode.
  std::optional<std::string_view> mode;
  std::string_view tag;
};

// The readings of `name`, in the order in which they count: a tag without a mode, each "mode/tag"
// from the shortest mode on, and last a tag in any mode. They refer to `name`.
std::vector<MetricReading> ReadingsOf(std::string_view name);

// Whether any reading of `name` fits this metric.
bool NamesMetric(std::string_view name, std::string_view mode, std::string_view tag);

}  // namespace trackd
