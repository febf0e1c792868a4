#include "storage/metadata/chunks.h"

namespace trackd::db {

StatusOr<std::optional<ChunkLocation>> FindChunk(Transaction& tx, const Digest& digest,
                                                 std::optional<std::string_view> project) {
  return tx.First(
      "SELECT pack, pack_offset, stored_size, plain_size FROM chunks WHERE digest = ?1 AND "
      "(?2 IS NULL OR EXISTS (SELECT 1 FROM project_chunks WHERE digest = ?1 AND project = ?2))",
      {Bytes{digest.bytes()}, project},
      [](Row& row) { return ChunkLocation{row.Text(), row.Int(), row.Int(), row.Int()}; });
}

Status InsertChunk(Transaction& tx, const Digest& digest, const ChunkLocation& location) {
  return tx.Execute("INSERT INTO chunks VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING",
                    {Bytes{digest.bytes()}, location.pack, location.offset, location.stored_size,
                     location.plain_size});
}

Status ShowChunkToProject(Transaction& tx, const Digest& digest, std::string_view project) {
  return tx.Execute("INSERT INTO project_chunks VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                    {project, Bytes{digest.bytes()}});
}

}  // namespace trackd::db
