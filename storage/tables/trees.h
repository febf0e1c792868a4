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
  // The Digest::key() of every chunk that it needs, its own included. So the garbage collector
  // reads no pack, and a damaged one misleads it in nothing.
  std::vector<uint64_t> chunk_keys;
};

// Returns its id, which is above all others if it is new.
StatusOr<int64_t> PutTree(Transaction& tx, const Tree& tree);

// Without chunk_keys.
StatusOr<Tree> GetTree(Transaction& tx, int64_t id);

StatusOr<std::vector<uint64_t>> GetChunkKeys(Transaction& tx, int64_t tree);

// Rising.
StatusOr<std::vector<int64_t>> ListTreesAfter(Transaction& tx, int64_t id);

// Those that no checkpoint, shard or provenance names.
Status DeleteUnusedTrees(Transaction& tx);

// One use of a tree by an experiment.
struct TreeUse {
  int64_t tree = 0;
  int64_t size = 0;
  // None for code.
  CheckpointId checkpoint = kNoCheckpoint;
};

StatusOr<std::vector<TreeUse>> ListTreeUses(Transaction& tx, ExperimentId experiment);

// The keys of the chunks in an experiment's log files.
StatusOr<std::vector<uint64_t>> ListLogChunkKeys(Transaction& tx, ExperimentId experiment);

// The stored size of every chunk, by its key.
StatusOr<std::unordered_map<uint64_t, int64_t>> MapChunkSizes(Transaction& tx);

}  // namespace trackd::db
