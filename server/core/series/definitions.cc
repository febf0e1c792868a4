#include "server/core/series/definitions.h"

#include "base/metric_name.h"

namespace trackd {
namespace {

// Higher for a closer match, and 0 for none.
size_t Closeness(std::string_view name, std::string_view mode, std::string_view tag) {
  if (NamesMetric(name, mode, tag)) return SIZE_MAX / 2 + name.size();
  const size_t star = name.find('*');
  if (star == std::string_view::npos) return 0;
  const auto matches = [&](std::string_view text) {
    return text.size() + 1 >= name.size() && text.starts_with(name.substr(0, star)) &&
           text.ends_with(name.substr(star + 1));
  };
  return matches(tag) || matches(FullMetricName(mode, tag)) ? name.size() : 0;
}

}  // namespace

v1::MetricDefinition DefinitionOf(std::span<const v1::MetricDefinition> definitions,
                                  std::string_view mode, std::string_view tag) {
  v1::MetricDefinition found;
  size_t closest_x = 0;
  size_t closest_goal = 0;
  for (const v1::MetricDefinition& definition : definitions) {
    const size_t closeness = Closeness(definition.name(), mode, tag);
    if (!definition.x().empty() && closeness > closest_x) {
      closest_x = closeness;
      found.set_x(definition.x());
    }
    if (definition.goal() != v1::GOAL_UNSPECIFIED && closeness > closest_goal) {
      closest_goal = closeness;
      found.set_goal(definition.goal());
    }
  }
  return found;
}

}  // namespace trackd
