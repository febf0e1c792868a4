// Queries on trees, and on what keeps chunks in use. Equal trees have one row.
#pragma once

#include <unordered_map>
#include <vector>

#include "storage/database/database.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {

struct Tree {
  v1::Blob blob;
  int64_t file_count = 0;
  int64_t size = 0;
  // The Digest::key() of every chunk that the tree needs, including those that store the tree
  // itself. The garbage collector therefore reads no pack, and a damaged pack cannot mislead it.
  std::vector<uint64_t> chunk_keys;
};

// Returns the tree's id. A new tree gets an id above all others.
StatusOr<int64_t> PutTree(Transaction& tx, const Tree& tree);

// Does not fill in chunk_keys.
StatusOr<Tree> GetTree(Transaction& tx, int64_t id);

StatusOr<std::vector<uint64_t>> GetChunkKeys(Transaction& tx, int64_t tree);

// Lists the ids above `id`, in ascending order.
StatusOr<std::vector<int64_t>> ListTreesAfter(Transaction& tx, int64_t id);

// Deletes the trees that no checkpoint, shard or provenance refers to.
Status DeleteUnusedTrees(Transaction& tx);

// One use of a tree by an experiment.
struct TreeUse {
  int64_t tree = 0;
  int64_t size = 0;
  // kNoCheckpoint if the tree is code.
  CheckpointId checkpoint = kNoCheckpoint;
};

StatusOr<std::vector<TreeUse>> ListTreeUses(Transaction& tx, ExperimentId experiment);

// The keys of the chunks in an experiment's log files.
StatusOr<std::vector<uint64_t>> ListLogChunkKeys(Transaction& tx, ExperimentId experiment);

// The stored size of every chunk, by its key.
StatusOr<std::unordered_map<uint64_t, int64_t>> MapChunkSizes(Transaction& tx);

}  // namespace trackd::db
