// Decides which source is a restart of which. A source is a writer's points, or one version of an
// event file. The answer depends only on what the sources say about themselves, never on the order
// in which they arrived.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/row_ids.h"

namespace trackd {

// When a writer or an event file was alive, by the server's clock.
struct Lifetime {
  double start = 0;
  double until = 0;
  // Breaks ties between lifetimes that start together. Only a process and its forked children have
  // equal names.
  std::string name;
  // Within one non-empty launch, a higher count is a restart whatever the times say.
  std::string launch;
  int64_t restart_count = 0;
  // -1 for what a fork inherits from its parent, -2 from its grandparent, and so on. A higher
  // generation follows a lower one whatever the times say.
  int32_t generation = 0;
};

class AttemptOrder {
 public:
  AttemptOrder() = default;
  explicit AttemptOrder(const std::map<SourceId, Lifetime>& lifetimes);

  // All sources, oldest first.
  const std::vector<SourceId>& sources() const { return sources_; }

  // A source's index in sources().
  size_t PlaceOf(SourceId source) const { return places_.at(source); }

  const Lifetime& LifetimeOf(SourceId source) const { return lifetimes_[PlaceOf(source)]; }

  // Whether `later` belongs to a later attempt than `earlier`. If neither follows the other, they
  // were alive together.
  bool Follows(SourceId later, SourceId earlier) const {
    return FollowsByPlace(PlaceOf(later), PlaceOf(earlier));
  }

  bool FollowsByPlace(size_t later, size_t earlier) const;

 private:
  std::vector<SourceId> sources_;
  std::vector<Lifetime> lifetimes_;  // Indexed like sources_.
  std::map<SourceId, size_t> places_;
};

}  // namespace trackd
