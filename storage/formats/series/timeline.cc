#include "storage/formats/series/timeline.h"

#include <algorithm>
#include <tuple>

namespace trackd {
namespace {

struct Candidate {
  int64_t step;
  uint32_t track;
  uint32_t index;
};

// Adds the points in [from_step, cut) that no later point of the same source supersedes.
void AddSurvivors(uint32_t track, const Columns& written, int64_t from_step,
                  std::optional<int64_t> cut, std::vector<Candidate>& out) {
  const auto first = std::ssize(out);
  for (auto i = static_cast<uint32_t>(written.size()); i-- > 0;) {
    const int64_t step = written.steps[i];
    if (cut && step >= *cut) continue;
    if (step < from_step) break;
    out.push_back({step, track, i});
    cut = step;
  }
  std::reverse(out.begin() + first, out.end());
}

// The step from which on `other` supersedes the points of `track`, if it does.
std::optional<int64_t> SupersededBy(const Track& track, const Track& other,
                                    const AttemptOrder& order) {
  if (track.from_file != other.from_file && !track.points_of && !other.points_of) {
    return track.from_file ? std::optional(kFirstStep) : std::nullopt;
  }
  return order.Follows(other.source, track.source) ? other.supersedes_from : std::nullopt;
}

}  // namespace

std::vector<std::optional<int64_t>> SupersededFrom(std::span<const Track> tracks,
                                                   const AttemptOrder& order) {
  const auto logged = std::ranges::find_if(
      tracks, [](const Track& track) { return !track.from_file && !track.points_of; });
  std::vector<std::optional<int64_t>> cuts(tracks.size());
  // The lowest step from each track on, which ends the search early: there may be thousands of
  // files.
  std::vector<int64_t> lowest(tracks.size() + 1, INT64_MAX);
  for (size_t i = tracks.size(); i-- > 0;) {
    lowest[i] = std::min(lowest[i + 1], tracks[i].min_step);
    std::optional<int64_t>& cut = cuts[i];
    if (logged != tracks.end()) cut = SupersededBy(tracks[i], *logged, order);
    for (size_t later = i + 1; later < tracks.size() && (!cut || lowest[later] < *cut); ++later) {
      const std::optional<int64_t> step = SupersededBy(tracks[i], tracks[later], order);
      if (step && (!cut || *step < *cut)) cut = step;
    }
  }
  return cuts;
}

std::vector<StepRange> UnsharedSteps(std::span<const Track> tracks,
                                     std::span<const std::optional<int64_t>> cuts) {
  const auto shows = [&](size_t i) { return !cuts[i] || *cuts[i] > tracks[i].min_step; };
  std::vector<StepRange> ranges(tracks.size());
  for (size_t i = 1; i < tracks.size(); ++i) {
    const int64_t end = shows(i - 1) ? cuts[i - 1].value_or(INT64_MAX) : kFirstStep;
    ranges[i].from = std::max(ranges[i - 1].from, end);
  }
  for (size_t i = tracks.size(); i-- > 1;)
    ranges[i - 1].until = std::min(ranges[i].until, shows(i) ? tracks[i].min_step : INT64_MAX);
  return ranges;
}

bool SupersedesAll(SourceId source, const SourceSteps& steps, std::span<const SourceId> rivals,
                   const AttemptOrder& order) {
  return steps.CanSupersede() && std::ranges::all_of(rivals, [&](SourceId rival) {
           return rival == source || order.Follows(source, rival);
         });
}

Effect EffectOfNewPoints(std::span<const Track> tracks, SourceId source, int64_t after_position,
                         int64_t lowest_step, const AttemptOrder& order) {
  const auto own = std::ranges::find(tracks, source, &Track::source);
  const std::optional<int64_t> hidden_from = SupersededFrom(tracks, order)[own - tracks.begin()];
  if (hidden_from && lowest_step >= *hidden_from) return {.is_visible = false};

  Effect effect;
  const auto resolve_from = [&](int64_t step) {
    effect.resolve_from = std::min({step, lowest_step, effect.resolve_from.value_or(step)});
  };
  for (const Track& other : tracks) {
    if (other.source == source) continue;
    const std::optional<int64_t> cut = SupersededBy(other, *own, order);
    if (!cut || *cut > lowest_step) {
      resolve_from(lowest_step);
    } else if (other.from_file != own->from_file && own->first_position > after_position) {
      // The first point from `log` removes all that came from files.
      resolve_from(other.min_step);
    }
  }
  return effect;
}

Curve ResolveTimeline(std::span<const Track> tracks, std::vector<Columns> written,
                      const AttemptOrder& order, int64_t from_step) {
  // The usual case, in which there is nothing to resolve.
  if (tracks.size() == 1 && written.front().StepsRise()) {
    if (!written.front().empty() && written.front().steps.front() < from_step)
      written.front().KeepSteps(from_step, INT64_MAX);
    const size_t size = written.front().size();
    return {std::move(written.front()), std::vector<SourceId>(size, tracks.front().source)};
  }
  const std::vector<std::optional<int64_t>> cuts = SupersededFrom(tracks, order);
  std::vector<Candidate> candidates;
  for (uint32_t i = 0; i < tracks.size(); ++i) {
    AddSurvivors(i, written[i], from_step, cuts[i], candidates);
  }
  if (!std::ranges::is_sorted(candidates, {}, &Candidate::step)) {
    std::ranges::stable_sort(candidates, {}, &Candidate::step);
  }

  const auto recency = [&](const Candidate& point) {
    const Track& track = tracks[point.track];
    return std::tuple(written[point.track].times[point.index] + track.clock_offset,
                      order.PlaceOf(track.source));
  };
  const auto is_replaced = [&](const Candidate& point, std::span<const Candidate> same_step) {
    return std::ranges::any_of(same_step, [&](const Candidate& other) {
      return order.Follows(tracks[other.track].source, tracks[point.track].source);
    });
  };
  Curve curve;
  for (auto next = candidates.begin(); next != candidates.end();) {
    const auto first = next;
    while (next != candidates.end() && next->step == first->step) ++next;
    // They are in the order of their tracks, so nothing replaces the last.
    const std::span<const Candidate> same_step(first, next);
    Candidate newest = same_step.back();
    for (const Candidate& point : same_step.first(same_step.size() - 1)) {
      if (recency(point) > recency(newest) && !is_replaced(point, same_step)) newest = point;
    }
    curve.points.AddFrom(written[newest.track], newest.index);
    curve.sources.push_back(tracks[newest.track].source);
  }
  return curve;
}

Columns WithoutSuperseded(Curve curve, std::span<const Track> others, const AttemptOrder& order) {
  if (others.empty()) return std::move(curve.points);
  std::map<SourceId, int64_t> cuts;
  Columns kept;
  for (size_t i = 0; i < curve.points.size(); ++i) {
    const auto [cut, is_new] = cuts.try_emplace(curve.sources[i], INT64_MAX);
    for (const Track& other : is_new ? others : others.first(0)) {
      if (order.Follows(other.source, curve.sources[i]))
        cut->second = std::min(cut->second, other.supersedes_from.value_or(INT64_MAX));
    }
    if (curve.points.steps[i] < cut->second) kept.AddFrom(curve.points, i);
  }
  return kept;
}

}  // namespace trackd
