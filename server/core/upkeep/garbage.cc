#include "server/core/upkeep/garbage.h"

#include <absl/container/flat_hash_set.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "server/core/upkeep/repack.h"
#include "storage/formats/chunks/digest.h"
#include "storage/tables/checkpoints.h"
#include "storage/tables/chunks.h"
#include "storage/tables/experiments.h"
#include "storage/tables/purge.h"
#include "storage/tables/trees.h"

namespace trackd {
namespace {

constexpr Seconds kLongestCall{20};
constexpr double kUploadGraceSeconds = 24 * 3600;
// A pack is copied to free this share of it at least.
constexpr double kRepackFrom = 0.05;
constexpr int64_t kBytesPerPack = 16 << 20;
// Of one write, which holds up all others.
constexpr size_t kChunksPerSweep = 2000;
constexpr size_t kItemsPerPurge = 100;

class Collector {
 public:
  Collector(Store& store, HeldLock& taken, const v1::CollectGarbageRequest& request)
      : store_(store), taken_(taken), request_(request) {}

  StatusOr<v1::CollectGarbageResponse> Run() {
    RETURN_IF_ERROR(database().Read([this](Transaction& tx) { return ChooseTrash(tx); }));
    if (!request_.dry_run()) RETURN_IF_ERROR(Purge());
    if (response_.more()) return response_;
    RETURN_IF_ERROR(database().Read([this](Transaction& tx) { return FindLiveChunks(tx); }));
    RETURN_IF_ERROR(Sweep());
    ASSIGN_OR_RETURN(const int64_t unindexed_bytes,
                     RemoveUnindexedPacks(store_, request_.dry_run()));
    Free(unindexed_bytes);
    if (!request_.dry_run()) RETURN_IF_ERROR(database().ReleaseFreeSpace(/*await_reads=*/true));
    return response_;
  }

 private:
  // A pack that is worth rewriting, and what it has that nothing uses.
  struct Sweepable {
    db::Pack pack;
    std::vector<Digest> garbage;
    int64_t size_after = 0;
  };

  Database& database() { return store_.database(); }
  void Free(int64_t bytes) { response_.set_freed_bytes(response_.freed_bytes() + bytes); }

  // Only asked after some progress, so that calling again gets somewhere.
  bool IsOutOfTime() {
    response_.set_more(!request_.dry_run() && running_.elapsed() > kLongestCall);
    return response_.more();
  }

  Status ChooseTrash(Transaction& tx) {
    const auto is_due = [this](double trashed_at) {
      return trashed_at > 0 && trashed_at <= store_.Now() - request_.keep_seconds();
    };
    ASSIGN_OR_RETURN(const auto experiments, db::ListUnpurgedExperiments(tx, request_.project()));
    for (const db::Experiment& experiment : experiments) {
      if (!is_due(experiment.info.trashed_at())) continue;
      doomed_experiments_.insert(experiment.id);
      ASSIGN_OR_RETURN(const db::RowUsage rows, db::MeasureRows(tx, experiment.id));
      Free(rows.stored_bytes);
    }
    ASSIGN_OR_RETURN(const auto checkpoints, db::ListTrashedCheckpoints(tx, request_.project()));
    for (const db::Checkpoint& checkpoint : checkpoints) {
      if (is_due(checkpoint.info.trashed_at()) &&
          !doomed_experiments_.contains(checkpoint.experiment))
        doomed_checkpoints_.insert(checkpoint.id);
    }
    response_.set_experiments(std::ssize(doomed_experiments_));
    response_.set_checkpoints(std::ssize(doomed_checkpoints_));
    return OkStatus();
  }

  template <typename Id>
  Status WriteEach(std::set<Id>& ids, Status (*write)(Transaction&, Id)) {
    while (!ids.empty()) {
      RETURN_IF_ERROR(database().Write([&](Transaction& tx) -> Status {
        for (size_t i = 0; i < kItemsPerPurge && !ids.empty(); ++i)
          RETURN_IF_ERROR(write(tx, ids.extract(ids.begin()).value()));
        return OkStatus();
      }));
    }
    return OkStatus();
  }

  Status Purge() {
    RETURN_IF_ERROR(WriteEach(doomed_experiments_, db::BeginPurge));
    RETURN_IF_ERROR(WriteEach(doomed_checkpoints_, db::PurgeCheckpoint));
    ASSIGN_OR_RETURN(const std::vector<ExperimentId> begun,
                     database().ReadValue(db::ListExperimentsToPurge));
    for (const ExperimentId experiment : begun) {
      for (bool more = true; more;) {
        ASSIGN_OR_RETURN(more, database().WriteValue(
                                   [&](Transaction& tx) { return db::PurgeSome(tx, experiment); }));
        if (IsOutOfTime()) return OkStatus();
      }
    }
    return database().Write(db::DeleteUnusedTrees);
  }

  Status FindLiveChunksOfTree(Transaction& tx, int64_t tree) {
    ASSIGN_OR_RETURN(const std::vector<uint64_t> keys, db::GetChunkKeys(tx, tree));
    live_chunks_.insert(keys.begin(), keys.end());
    return OkStatus();
  }

  // A commit may take up a tree that nothing used a moment ago, so every tree counts.
  Status FindLiveChunksOfNewTrees(Transaction& tx) {
    ASSIGN_OR_RETURN(const std::vector<int64_t> trees, db::ListTreesAfter(tx, last_tree_));
    for (const int64_t tree : trees) RETURN_IF_ERROR(FindLiveChunksOfTree(tx, last_tree_ = tree));
    return OkStatus();
  }

  // In a dry run, the doomed are still there.
  Status FindLiveChunks(Transaction& tx) {
    if (!request_.dry_run()) RETURN_IF_ERROR(FindLiveChunksOfNewTrees(tx));
    ASSIGN_OR_RETURN(const auto experiments, db::ListUnpurgedExperiments(tx, ""));
    std::set<int64_t> trees;
    for (const db::Experiment& experiment : experiments) {
      if (doomed_experiments_.contains(experiment.id)) continue;
      ASSIGN_OR_RETURN(const std::vector<uint64_t> keys, db::ListLogChunkKeys(tx, experiment.id));
      live_chunks_.insert(keys.begin(), keys.end());
      if (!request_.dry_run()) continue;
      ASSIGN_OR_RETURN(const std::vector<db::TreeUse> uses, db::ListTreeUses(tx, experiment.id));
      for (const db::TreeUse& use : uses) {
        if (!doomed_checkpoints_.contains(use.checkpoint) && trees.insert(use.tree).second)
          RETURN_IF_ERROR(FindLiveChunksOfTree(tx, use.tree));
      }
    }
    // A purged experiment keeps the event files whose values its forks show.
    ASSIGN_OR_RETURN(const std::vector<ExperimentId> kept, db::ListExperimentsToPurge(tx));
    for (const ExperimentId experiment : kept) {
      ASSIGN_OR_RETURN(const std::vector<uint64_t> keys, db::ListLogChunkKeys(tx, experiment));
      live_chunks_.insert(keys.begin(), keys.end());
    }
    ASSIGN_OR_RETURN(packs_, db::ListPacks(tx));
    return OkStatus();
  }

  StatusOr<std::optional<Sweepable>> Examine(const db::Pack& pack) {
    ASSIGN_OR_RETURN(std::vector<db::Chunk> chunks, database().ReadValue([&](Transaction& tx) {
      return db::ListChunksOfPack(tx, pack.name);
    }));
    // One with no chunks lost a race with another upload of the same.
    if (!pack.claimed && !chunks.empty() && pack.created_at > store_.Now() - kUploadGraceSeconds)
      return std::nullopt;
    Sweepable found{pack};
    std::erase_if(chunks, [&](const db::Chunk& chunk) {
      const bool unused = !live_chunks_.contains(chunk.digest.key());
      if (unused) found.garbage.push_back(chunk.digest);
      return unused;
    });
    found.size_after = PackSizeFor(chunks);
    const bool worth_it = static_cast<double>(pack.size - found.size_after) >=
                          kRepackFrom * static_cast<double>(pack.size);
    return worth_it ? std::optional(std::move(found)) : std::nullopt;
  }

  Status Sweep() {
    std::vector<Sweepable> group;
    int64_t bytes = 0;
    size_t chunks = 0;
    for (const db::Pack& pack : packs_) {
      ASSIGN_OR_RETURN(std::optional<Sweepable> found, Examine(pack));
      if (!found) continue;
      bytes += found->size_after;
      chunks += found->garbage.size() + 1;
      group.push_back(*std::move(found));
      if (bytes < kBytesPerPack && chunks < kChunksPerSweep) continue;
      const int64_t freed_before = response_.freed_bytes();
      RETURN_IF_ERROR(SweepGroup(std::exchange(group, {})));
      if (response_.freed_bytes() > freed_before && IsOutOfTime()) return OkStatus();
      bytes = 0;
      chunks = 0;
    }
    return group.empty() ? OkStatus() : SweepGroup(group);
  }

  Status SweepGroup(const std::vector<Sweepable>& group) {
    std::vector<std::string> names;
    names.reserve(group.size());
    for (const Sweepable& one : group) names.push_back(one.pack.name);
    std::set<std::string> removed(names.begin(), names.end());
    if (!request_.dry_run()) {
      RETURN_IF_ERROR(taken_.Check());
      RETURN_IF_ERROR(database().Write([&](Transaction& tx) { return DeleteGarbage(tx, group); }));
      // First those that need no room, for a disk that is full.
      ASSIGN_OR_RETURN(removed, RemoveEmptyPacks(store_, taken_, names));
      std::erase_if(names, [&](const std::string& name) { return removed.contains(name); });
      RETURN_IF_ERROR(Repack(store_, names, *response_.mutable_notices()));
      ASSIGN_OR_RETURN(std::set<std::string> repacked, RemoveEmptyPacks(store_, taken_, names));
      removed.merge(repacked);
    }
    for (const Sweepable& one : group) {
      if (removed.contains(one.pack.name)) Free(one.pack.size - one.size_after);
    }
    return OkStatus();
  }

  Status DeleteGarbage(Transaction& tx, const std::vector<Sweepable>& group) {
    RETURN_IF_ERROR(FindLiveChunksOfNewTrees(tx));
    std::vector<Digest> garbage;
    for (const Sweepable& one : group) {
      std::ranges::copy_if(one.garbage, std::back_inserter(garbage), [this](const Digest& digest) {
        return !live_chunks_.contains(digest.key());
      });
    }
    return db::DeleteChunks(tx, garbage);
  }

  Store& store_;
  HeldLock& taken_;
  const v1::CollectGarbageRequest& request_;
  const Stopwatch running_;
  v1::CollectGarbageResponse response_;
  std::set<ExperimentId> doomed_experiments_;
  std::set<CheckpointId> doomed_checkpoints_;
  absl::flat_hash_set<uint64_t> live_chunks_;
  int64_t last_tree_ = 0;
  std::vector<db::Pack> packs_;
};

}  // namespace

StatusOr<v1::CollectGarbageResponse> CollectGarbage(Store& store,
                                                    const v1::CollectGarbageRequest& request) {
  if (!(request.keep_seconds() >= 0))
    return Invalid("the time to keep the trash must be 0 or more");
  ASSIGN_OR_RETURN(const auto lock, store.TakePacks(kLongestCall * 1.5));
  return Collector(store, *lock, request).Run();
}

}  // namespace trackd
