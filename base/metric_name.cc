#include "base/metric_name.h"

#include <algorithm>

#include "base/names.h"

namespace trackd {

std::string FullMetricName(std::string_view mode, std::string_view tag) {
  return fmt::format("{}{}{}", mode, mode.empty() ? "" : "/", tag);
}

std::vector<MetricReading> ReadingsOf(std::string_view name) {
  std::vector<MetricReading> readings = {{"", name}};
  for (size_t slash = name.find('/', 1); slash <= kMaxTagBytes; slash = name.find('/', slash + 1))
    readings.push_back({name.substr(0, slash), name.substr(slash + 1)});
  readings.push_back({std::nullopt, name});
  return readings;
}

bool NamesMetric(std::string_view name, std::string_view mode, std::string_view tag) {
  return name.ends_with(tag) && std::ranges::any_of(ReadingsOf(name), [&](const auto& reading) {
           return reading.tag == tag && reading.mode.value_or(mode) == mode;
         });
}

}  // namespace trackd
