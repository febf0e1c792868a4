// Queries on the index of packs and chunks. A chunk is stored once; a project sees it only if it
// sent it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/database/database.h"
#include "storage/formats/chunks/digest.h"

namespace trackd::db {

struct Pack {
  std::string name;
  int64_t size = 0;
  double created_at = 0;
  // Whether anything has ever used one of its chunks. Until then, its upload may be going on.
  bool claimed = false;
};

Status InsertPack(Transaction& tx, const Pack& pack);
Status ClaimPack(Transaction& tx, std::string_view name);
StatusOr<std::vector<Pack>> ListPacks(Transaction& tx);
StatusOr<bool> HasPack(Transaction& tx, std::string_view name);
// It must have no chunks.
Status DeletePack(Transaction& tx, std::string_view name);

struct ChunkLocation {
  std::string pack;
  int64_t offset = 0;
  int64_t stored_size = 0;
  int64_t plain_size = 0;
  // It was found not to be there, and takes the place of the next copy that is sent.
  bool damaged = false;
};

struct Chunk {
  Digest digest;
  ChunkLocation location;
};

// With a project, finds only the chunks that it sees.
StatusOr<std::optional<ChunkLocation>> FindChunk(Transaction& tx, const Digest& digest,
                                                 std::optional<std::string_view> project);

// In the order in which they lie there.
StatusOr<std::vector<Chunk>> ListChunksOfPack(Transaction& tx, std::string_view pack);

// Both do nothing the second time, but that the former replaces a damaged chunk. The latter also
// does nothing if there is no such chunk.
Status InsertChunk(Transaction& tx, const Chunk& chunk);
Status ShowChunkToProject(Transaction& tx, const Digest& digest, std::string_view project);

Status MoveChunk(Transaction& tx, const Chunk& chunk);
// Saves `location.damaged`, unless the chunk has moved to another pack.
Status SetChunkDamaged(Transaction& tx, const Chunk& chunk);
StatusOr<int64_t> CountDamagedChunks(Transaction& tx);

// Spares those that a log file has.
Status DeleteChunks(Transaction& tx, std::span<const Digest> digests);

// Rises whenever chunks are deleted. While it stays, a chunk that was found is still there.
StatusOr<int64_t> CountSweeps(Transaction& tx);

// Rises before packs that the index lacks are removed. While it stays, a new pack is still there.
StatusOr<int64_t> CountUnindexedPackSweeps(Transaction& tx);
Status AddUnindexedPackSweep(Transaction& tx);

// The id that the place of this store's packs holds too. Empty where they lie beside a SQLite
// database.
StatusOr<std::string> GetPacksOwnerId(Transaction& tx);
Status SetPacksOwnerId(Transaction& tx, std::string_view owner_id);

}  // namespace trackd::db
