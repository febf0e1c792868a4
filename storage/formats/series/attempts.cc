#include "storage/formats/series/attempts.h"

#include <algorithm>
#include <tuple>

namespace trackd {

AttemptOrder::AttemptOrder(const std::map<SourceId, Lifetime>& lifetimes) {
  for (const auto& [source, lifetime] : lifetimes) sources_.push_back(source);
  std::ranges::stable_sort(sources_, {}, [&](SourceId source) {
    const Lifetime& lifetime = lifetimes.at(source);
    return std::tie(lifetime.generation, lifetime.start, lifetime.name);
  });

  // Comparing some pairs by count and others by time would not be an order. Instead, the members
  // of each launch trade places among themselves.
  std::map<std::pair<int32_t, std::string_view>, std::vector<size_t>> places_by_launch;
  for (size_t place = 0; place < sources_.size(); ++place) {
    const Lifetime& lifetime = lifetimes.at(sources_[place]);
    if (!lifetime.launch.empty())
      places_by_launch[{lifetime.generation, lifetime.launch}].push_back(place);
  }
  for (const auto& [launch, places] : places_by_launch) {
    std::vector<SourceId> members;
    for (const size_t place : places) members.push_back(sources_[place]);
    std::ranges::stable_sort(members, {},
                             [&](SourceId source) { return lifetimes.at(source).restart_count; });
    for (size_t i = 0; i < places.size(); ++i) sources_[places[i]] = members[i];
  }

  for (size_t place = 0; place < sources_.size(); ++place) {
    lifetimes_.push_back(lifetimes.at(sources_[place]));
    places_[sources_[place]] = place;
  }
}

bool AttemptOrder::FollowsByPlace(size_t later, size_t earlier) const {
  const Lifetime& a = lifetimes_[earlier];
  const Lifetime& b = lifetimes_[later];
  if (a.generation != b.generation) return a.generation < b.generation;
  if (later <= earlier || a.name == b.name) return false;
  if (!a.launch.empty() && a.launch == b.launch && a.restart_count != b.restart_count) return true;
  return b.start >= a.until;
}

}  // namespace trackd
