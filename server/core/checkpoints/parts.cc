#include "server/core/checkpoints/parts.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <string>

namespace trackd {
namespace {

// Ends in a slash, so that a folder's is the start of its files'. A call whose path is not known
// gets one that nothing else has.
std::string PlaceOf(const v1::Checkpoint& call) {
  if (!call.external_uri().empty()) return "reference " + call.external_uri() + "/";
  if (call.path().empty()) return "unknown " + call.id() + "/";
  return call.saved_from() + ":/" + (call.path() == "." ? "" : call.path() + "/");
}

// The paths and metrics of some calls.
class Saved {
 public:
  void Add(const v1::Checkpoint& call) {
    places_.insert(PlaceOf(call));
    metrics_.insert(call.metrics().begin(), call.metrics().end());
  }

  bool HasPathWithin(const v1::Checkpoint& call) const {
    const std::string place = PlaceOf(call);
    const auto next = places_.lower_bound(place);
    return next != places_.end() && next->starts_with(place);
  }

  bool HasPathAround(const v1::Checkpoint& call) const {
    const std::string place = PlaceOf(call);
    for (size_t slash = place.find('/'); slash != std::string::npos;
         slash = place.find('/', slash + 1)) {
      if (places_.contains(place.substr(0, slash + 1))) return true;
    }
    return false;
  }

  bool HasOtherValue(const v1::Checkpoint& call) const {
    return std::ranges::any_of(call.metrics(), [&](const auto& metric) {
      const auto known = metrics_.find(metric.first);
      return known != metrics_.end() && known->second != metric.second &&
             !(std::isnan(known->second) && std::isnan(metric.second));
    });
  }

 private:
  std::set<std::string> places_;
  std::map<std::string, double> metrics_;
};

}  // namespace

CheckpointParts FindParts(std::span<const db::Checkpoint* const> calls,
                          const db::Checkpoint& wanted) {
  std::vector<std::vector<const db::Checkpoint*>> rounds(1);
  Saved round;
  bool has_wanted = false;
  for (const db::Checkpoint* call : calls) {
    if (round.HasPathWithin(call->info) || round.HasOtherValue(call->info)) {
      if (has_wanted) break;
      rounds.emplace_back();
      round = {};
    }
    rounds.back().push_back(call);
    round.Add(call->info);
    has_wanted |= call == &wanted;
  }

  CheckpointParts parts;
  Saved later;
  for (const auto& earlier : std::views::reverse(rounds)) {
    const auto is_other_model = [&](const auto* call) { return later.HasOtherValue(call->info); };
    if (std::ranges::any_of(earlier, is_other_model)) break;
    for (const db::Checkpoint* call : std::views::reverse(earlier)) {
      (later.HasPathAround(call->info) ? parts.replaced : parts.current).push_back(call);
      later.Add(call->info);
    }
  }
  std::ranges::reverse(parts.current);
  return parts;
}

}  // namespace trackd
