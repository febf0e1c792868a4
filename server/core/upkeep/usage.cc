#include "server/core/upkeep/usage.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "storage/tables/checkpoints.h"
#include "storage/tables/experiments.h"
#include "storage/tables/purge.h"
#include "storage/tables/trees.h"

namespace trackd {
namespace {

// A step, a time and a value.
constexpr int64_t kBytesPerPoint = 24;

// Content in which each chunk counts once.
struct Tally {
  int64_t logical_bytes = 0;
  int64_t row_bytes = 0;
  absl::flat_hash_set<uint64_t> chunks;

  void Add(const Tally& other) {
    logical_bytes += other.logical_bytes;
    row_bytes += other.row_bytes;
    chunks.insert(other.chunks.begin(), other.chunks.end());
  }

  v1::Usage ToMessage(const std::unordered_map<uint64_t, int64_t>& sizes) const {
    int64_t stored = row_bytes;
    for (const uint64_t key : chunks) {
      if (const auto size = sizes.find(key); size != sizes.end()) stored += size->second;
    }
    v1::Usage usage;
    usage.set_logical_bytes(logical_bytes);
    usage.set_stored_bytes(stored);
    return usage;
  }
};

// Returns how many complete checkpoints are not in the trash.
StatusOr<int64_t> Count(Transaction& tx, ExperimentId experiment, Tally& own, Tally& trash) {
  ASSIGN_OR_RETURN(const db::RowUsage rows, db::MeasureRows(tx, experiment));
  own.logical_bytes += rows.points * kBytesPerPoint + rows.log_bytes;
  own.row_bytes += rows.stored_bytes;
  ASSIGN_OR_RETURN(const std::vector<uint64_t> logs, db::ListLogChunkKeys(tx, experiment));
  own.chunks.insert(logs.begin(), logs.end());

  ASSIGN_OR_RETURN(const std::vector<db::Checkpoint> checkpoints,
                   db::ListCheckpoints(tx, experiment));
  std::set<CheckpointId> kept = {kNoCheckpoint};
  for (const db::Checkpoint& checkpoint : checkpoints) kept.insert(checkpoint.id);
  ASSIGN_OR_RETURN(const std::vector<db::TreeUse> uses, db::ListTreeUses(tx, experiment));
  for (const db::TreeUse& use : uses) {
    Tally& tally = kept.contains(use.checkpoint) ? own : trash;
    ASSIGN_OR_RETURN(const std::vector<uint64_t> keys, db::GetChunkKeys(tx, use.tree));
    tally.logical_bytes += use.size;
    tally.chunks.insert(keys.begin(), keys.end());
  }
  return std::ranges::count(checkpoints, true, &db::Checkpoint::complete);
}

}  // namespace

StatusOr<v1::MeasureUsageResponse> MeasureUsage(Store& store,
                                                const v1::MeasureUsageRequest& request) {
  using Item = v1::MeasureUsageResponse::Item;
  v1::MeasureUsageResponse response;
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    ASSIGN_OR_RETURN(const auto sizes, db::MapChunkSizes(tx));
    ASSIGN_OR_RETURN(const auto experiments, db::ListUnpurgedExperiments(tx, request.project()));
    Tally total;
    Tally trash;
    for (const db::Experiment& experiment : experiments) {
      Tally own;
      ASSIGN_OR_RETURN(const int64_t checkpoints, Count(tx, experiment.id, own, trash));
      (experiment.trashed() ? trash : total).Add(own);
      if (experiment.trashed()) continue;
      Item& item = *response.add_items();
      *item.mutable_experiment() = experiment.info;
      item.set_checkpoints(checkpoints);
      *item.mutable_usage() = own.ToMessage(sizes);
    }
    absl::erase_if(trash.chunks, [&](uint64_t key) { return total.chunks.contains(key); });
    *response.mutable_total() = total.ToMessage(sizes);
    *response.mutable_trash() = trash.ToMessage(sizes);
    return OkStatus();
  }));
  std::ranges::stable_sort(*response.mutable_items(), {},
                           [](const Item& item) { return -item.usage().stored_bytes(); });
  return response;
}

}  // namespace trackd
