#include "server/core/chunks.h"

#include <map>

#include "storage/base/id.h"
#include "storage/base/names.h"
#include "storage/base/text.h"
#include "storage/blobs/chunk_codec.h"
#include "storage/blobs/pack.h"
#include "storage/metadata/chunks.h"

namespace trackd {
namespace {

constexpr int64_t kMaxBytesPerGet = 16 << 20;

struct EncodedChunk {
  Digest digest;
  std::string_view encoded;
  int64_t plain_size = 0;
};

// Writes the chunks that the store lacks as one pack, and only then indexes them.
Status StoreChunks(Store& store, std::span<const EncodedChunk> chunks,
                   std::optional<std::string_view> project) {
  const std::string name = RandomId();
  PackBuilder pack;
  std::map<Digest, db::ChunkLocation> added;
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    for (const auto& [digest, encoded, plain_size] : chunks) {
      ASSIGN_OR_RETURN(const auto known, db::FindChunk(tx, digest, std::nullopt));
      if (known || added.contains(digest)) continue;
      added[digest] = {name, pack.Add(digest, encoded), std::ssize(encoded), plain_size};
    }
    return OkStatus();
  }));
  if (!added.empty()) RETURN_IF_ERROR(store.packs().Put(name, pack.bytes()));
  return store.database().Write([&](Transaction& tx) -> Status {
    for (const auto& [digest, location] : added)
      RETURN_IF_ERROR(db::InsertChunk(tx, digest, location));
    if (!project) return OkStatus();
    for (const EncodedChunk& chunk : chunks) {
      RETURN_IF_ERROR(db::ShowChunkToProject(tx, chunk.digest, *project));
    }
    return OkStatus();
  });
}

StatusOr<db::ChunkLocation> Locate(Transaction& tx, const Digest& digest,
                                   std::optional<std::string_view> project) {
  ASSIGN_OR_RETURN(std::optional<db::ChunkLocation> location, db::FindChunk(tx, digest, project));
  if (!location) return NotFound("there is no chunk {}", digest.hex());
  return *std::move(location);
}

StatusOr<std::string> ReadEncoded(PackStore& packs, const db::ChunkLocation& location) {
  ASSIGN_OR_RETURN(const std::string header, packs.Read(location.pack, 0, kPackHeaderBytes));
  RETURN_IF_ERROR(CheckPackHeader(location.pack, header));
  return packs.Read(location.pack, location.offset, location.stored_size);
}

}  // namespace

StatusOr<v1::FindMissingChunksResponse> FindMissingChunks(
    Store& store, const v1::FindMissingChunksRequest& request) {
  v1::FindMissingChunksResponse response;
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    for (const std::string& bytes : request.digests()) {
      ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(bytes));
      ASSIGN_OR_RETURN(const auto known, db::FindChunk(tx, digest, request.project()));
      if (!known) response.add_digests(bytes);
    }
    return OkStatus();
  }));
  return response;
}

StatusOr<v1::PutChunksResponse> PutChunks(Store& store, const v1::PutChunksRequest& request) {
  RETURN_IF_ERROR(CheckLabel("the project", request.project()));
  std::vector<EncodedChunk> chunks;
  for (const v1::Chunk& chunk : request.chunks()) {
    ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(chunk.digest()));
    ASSIGN_OR_RETURN(const std::string plain, DecodeChunk(chunk.encoded(), digest));
    chunks.push_back({digest, chunk.encoded(), std::ssize(plain)});
  }
  RETURN_IF_ERROR(StoreChunks(store, chunks, request.project()));
  return v1::PutChunksResponse();
}

StatusOr<v1::GetChunksResponse> GetChunks(Store& store, const v1::GetChunksRequest& request) {
  std::vector<db::ChunkLocation> locations;
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    int64_t total = 0;
    for (const std::string& bytes : request.digests()) {
      ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(bytes));
      ASSIGN_OR_RETURN(locations.emplace_back(), Locate(tx, digest, request.project()));
      total += locations.back().plain_size;
      if (total > kMaxBytesPerGet) return Invalid("ask for {} at most", HumanSize(kMaxBytesPerGet));
    }
    return OkStatus();
  }));
  v1::GetChunksResponse response;
  for (const db::ChunkLocation& location : locations) {
    v1::Chunk& chunk = *response.add_chunks();
    chunk.set_digest(request.digests(response.chunks_size() - 1));
    ASSIGN_OR_RETURN(*chunk.mutable_encoded(), ReadEncoded(store.packs(), location));
  }
  return response;
}

StatusOr<std::vector<Digest>> StorePieces(Store& store, std::span<const std::string_view> pieces) {
  std::vector<std::string> encoded(pieces.size());
  std::vector<EncodedChunk> chunks;
  std::vector<Digest> digests;
  for (size_t i = 0; i < pieces.size(); ++i) {
    encoded[i] = EncodeChunk(pieces[i]);
    digests.push_back(Digest::Of(pieces[i]));
    chunks.push_back({digests.back(), encoded[i], std::ssize(pieces[i])});
  }
  RETURN_IF_ERROR(StoreChunks(store, chunks, std::nullopt));
  return digests;
}

StatusOr<std::string> ReadChunk(Transaction& tx, PackStore& packs, std::string_view digest) {
  ASSIGN_OR_RETURN(const Digest parsed, Digest::FromBytes(digest));
  ASSIGN_OR_RETURN(const db::ChunkLocation location, Locate(tx, parsed, std::nullopt));
  ASSIGN_OR_RETURN(const std::string encoded, ReadEncoded(packs, location));
  return DecodeChunk(encoded, parsed);
}

}  // namespace trackd
