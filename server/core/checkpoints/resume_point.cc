#include "server/core/checkpoints/resume_point.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <vector>

namespace trackd {
namespace {

using Choice = CheckpointList::Choice;

std::vector<std::string> PathsOf(const CheckpointParts& parts) {
  std::vector<std::string> paths;
  paths.reserve(parts.current.size());
  for (const db::Checkpoint* part : parts.current) paths.push_back(part->info.path());
  return paths;
}

// Whether its writer died between two calls, as between the model and the optimizer: it did
// nothing afterwards, and the paths are only the first of those of the step before. `own` has the
// checkpoints of its rank.
bool LacksParts(const CheckpointList& list, const Choice& own, const db::Checkpoint& last,
                SourceId asker) {
  const db::Writer& writer = list.roster().WriterOf(last.writer);
  const int64_t logged = last.info.has_logged_step() ? last.info.logged_step() : last.info.step();
  if (writer.status == v1::STATUS_FINISHED || last.writer == asker || last.info.path().empty() ||
      writer.last_step > logged)
    return false;
  auto before = std::ranges::find(own.rbegin(), own.rend(), last.writer, &db::Checkpoint::writer);
  if (before == own.rend() || *before != &last) return false;
  while (before != own.rend() && (*before)->info.step() == last.info.step()) ++before;
  if (before == own.rend()) return false;
  const std::vector<std::string> paths = PathsOf(list.PartsOf(last));
  const std::vector<std::string> usual = PathsOf(list.PartsOf(**before));
  return paths.size() < usual.size() && std::equal(paths.begin(), paths.end(), usual.begin());
}

// `savers` has the checkpoints without shards, by rank.
bool IsWhole(const CheckpointList& list, const std::map<int32_t, Choice>& savers,
             const db::Checkpoint& checkpoint, SourceId asker) {
  if (checkpoint.info.shard_count() > 0) return !checkpoint.trashed();
  if (list.LacksShardsAt(checkpoint)) return false;
  const int32_t world_size = list.roster().WriterOf(checkpoint.writer).world_size;
  // Retention may have taken one rank's before another rank's arrived.
  bool is_kept = false;
  for (const auto& [rank, own] : savers) {
    if (world_size > 0 && rank >= world_size) break;
    const Choice calls = list.SavedWith(checkpoint, rank);
    if (calls.empty() || LacksParts(list, own, *calls.back(), asker)) return false;
    is_kept |= !calls.back()->trashed();
  }
  return is_kept;
}

}  // namespace

const db::Checkpoint* FindResumePoint(const CheckpointList& list, SourceId asker) {
  std::map<int32_t, Choice> savers;
  for (const db::Checkpoint& checkpoint : list.all()) {
    if (checkpoint.has_content() && checkpoint.info.shard_count() == 0)
      savers[checkpoint.info.rank()].push_back(&checkpoint);
  }
  const Choice lowest = list.OfRank(std::nullopt);
  for (const db::Checkpoint* checkpoint : std::views::reverse(lowest)) {
    if (checkpoint->has_content() && IsWhole(list, savers, *checkpoint, asker)) return checkpoint;
  }
  return nullptr;
}

const db::Checkpoint* ShareOfRank(const CheckpointList& list, const db::Checkpoint* point,
                                  int32_t rank) {
  if (point->info.rank() == rank) return point;
  const Choice calls = list.SavedWith(*point, rank);
  const auto own = std::ranges::find(calls.rbegin(), calls.rend(), rank,
                                     [](const db::Checkpoint* call) { return call->info.rank(); });
  return own == calls.rend() ? point : *own;
}

}  // namespace trackd
