#include "server/core/read/lagging_sources.h"

#include <algorithm>

#include "server/core/experiments/roster.h"

namespace trackd {
namespace {

// Sources that nearly keep pace are never held back.
constexpr double kFreelyResentPoints = 200;
constexpr double kResentPerNewPoint = 4;
// So that a source that logs seldom still shows.
constexpr double kResentPerSecond = 50;

}  // namespace

bool IsWorthSending(const PendingRepair& repair) {
  return static_cast<double>(repair.resent_points) <=
         kFreelyResentPoints + kResentPerNewPoint * static_cast<double>(repair.new_points) +
             kResentPerSecond * repair.waited_seconds;
}

StatusOr<bool> LaggingSources::MustWait(const db::Source& source, const Batch& waiting,
                                        const SeriesReader::Positions& positions) {
  if (waiting.empty() || !HasContemporary(source)) return false;
  ASSIGN_OR_RETURN(const bool is_running, IsRunning(source));
  if (!is_running) return false;

  SeriesReader::Positions afterwards = positions;
  const int64_t after = std::exchange(afterwards[source.id], source.acknowledged_position);
  PendingRepair repair{.new_points = static_cast<int64_t>(CountPoints(waiting))};
  for (const auto& [series, points] : waiting) {
    ASSIGN_OR_RETURN(const std::vector<Track> tracks, reader_.Tracks(series, afterwards));
    const Effect effect = EffectOfNewPoints(tracks, source.id, after,
                                            std::ranges::min(points.steps), reader_.order());
    if (!effect.resolve_from) continue;
    ASSIGN_OR_RETURN(const int64_t resent,
                     reader_.CountPointsFrom(series, *effect.resolve_from, afterwards));
    repair.resent_points += resent;
    // A time before the source began was given by the user, and says nothing about the wait.
    if (const double time = points.times.front(); time >= source.started_at)
      repair.waited_seconds = std::max(repair.waited_seconds, now_ - time - source.clock_offset);
  }
  return !IsWorthSending(repair);
}

StatusOr<bool> LaggingSources::IsRunning(const db::Source& source) {
  if (!running_writers_) {
    ASSIGN_OR_RETURN(const Roster roster, Roster::Load(tx_, source.experiment));
    running_writers_.emplace();
    for (const db::Writer& writer : roster.writers()) {
      if (writer.status == v1::STATUS_RUNNING) running_writers_->insert(writer.source.uid);
    }
  }
  return running_writers_->contains(source.from_file ? source.owner : source.uid);
}

bool LaggingSources::HasContemporary(const db::Source& source) const {
  const AttemptOrder& order = reader_.order();
  return std::ranges::any_of(order.sources(), [&](SourceId id) {
    const db::Source& other = reader_.source(id);
    return id != source.id && other.rank == source.rank && other.from_file == source.from_file &&
           !order.Follows(id, source.id) && !order.Follows(source.id, id);
  });
}

}  // namespace trackd
