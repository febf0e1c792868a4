// Queries on the index of chunks. A chunk is stored once; a project sees it only if it sent it.
#pragma once

#include <optional>
#include <string>

#include "storage/blobs/digest.h"
#include "storage/metadata/database.h"

namespace trackd::db {

struct ChunkLocation {
  std::string pack;
  int64_t offset = 0;
  int64_t stored_size = 0;
  int64_t plain_size = 0;
};

// With a project, finds only the chunks that it sees.
StatusOr<std::optional<ChunkLocation>> FindChunk(Transaction& tx, const Digest& digest,
                                                 std::optional<std::string_view> project);

// Both do nothing the second time.
Status InsertChunk(Transaction& tx, const Digest& digest, const ChunkLocation& location);
Status ShowChunkToProject(Transaction& tx, const Digest& digest, std::string_view project);

}  // namespace trackd::db
