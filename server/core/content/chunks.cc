#include "server/core/content/chunks.h"

#include <map>
#include <set>

#include "base/id.h"
#include "base/names.h"
#include "base/text.h"
#include "storage/formats/chunks/chunk_codec.h"
#include "storage/packs/pack.h"
#include "storage/tables/chunks.h"

namespace trackd {
namespace {

// Both count plain bytes.
constexpr int64_t kMaxBytesPerGet = 16 << 20;
constexpr int64_t kMaxBytesPerPut = 64 << 20;

struct EncodedChunk {
  Digest digest;
  std::string_view encoded;
  int64_t plain_size = 0;
};

// Writes the chunks that the store lacks as one pack.
Status StoreChunks(Store& store, std::span<const EncodedChunk> chunks,
                   std::optional<std::string_view> project) {
  size_t size = kPackHeaderBytes;
  for (const EncodedChunk& chunk : chunks) size += kChunkHeaderBytes + chunk.encoded.size();
  PackBuilder pack(size);
  std::map<Digest, db::ChunkLocation> added;
  std::set<Digest> damaged;
  int64_t sweeps = 0;
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    ASSIGN_OR_RETURN(sweeps, db::CountSweeps(tx));
    for (const auto& [digest, encoded, plain_size] : chunks) {
      ASSIGN_OR_RETURN(const auto known, db::FindChunk(tx, digest, std::nullopt));
      if ((known && !known->damaged) || added.contains(digest)) continue;
      if (known) damaged.insert(digest);
      added[digest] = {"", pack.Add(digest, encoded), std::ssize(encoded), plain_size};
    }
    return OkStatus();
  }));
  const auto index = [&](Transaction& tx, const std::string& name) -> Status {
    for (auto& [digest, location] : added) {
      location.pack = name;
      RETURN_IF_ERROR(db::InsertChunk(tx, {digest, location}));
      if (damaged.contains(digest)) RETURN_IF_ERROR(db::MoveChunk(tx, {digest, location}));
    }
    if (!project) return OkStatus();
    ASSIGN_OR_RETURN(const int64_t sweeps_now, db::CountSweeps(tx));
    for (const EncodedChunk& chunk : chunks) {
      if (sweeps_now != sweeps) {
        ASSIGN_OR_RETURN(const auto kept, db::FindChunk(tx, chunk.digest, std::nullopt));
        if (!kept) continue;  // The commit will report it as missing.
      }
      RETURN_IF_ERROR(db::ShowChunkToProject(tx, chunk.digest, *project));
    }
    return OkStatus();
  };
  if (!added.empty()) return StorePack(store, pack, index);
  return store.database().Write([&](Transaction& tx) { return index(tx, ""); });
}

StatusOr<db::ChunkLocation> Locate(Transaction& tx, const Digest& digest,
                                   std::optional<std::string_view> project) {
  ASSIGN_OR_RETURN(std::optional<db::ChunkLocation> location, db::FindChunk(tx, digest, project));
  if (!location) return NotFound("there is no chunk {}", digest.hex());
  return *std::move(location);
}

StatusOr<std::vector<db::Chunk>> LocateAll(Transaction& tx, const v1::GetChunksRequest& request) {
  std::vector<db::Chunk> chunks;
  int64_t total = 0;
  for (const std::string& bytes : request.digests()) {
    ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(bytes));
    ASSIGN_OR_RETURN(const db::ChunkLocation location, Locate(tx, digest, request.project()));
    total += location.plain_size;
    if (total > kMaxBytesPerGet) return Invalid("ask for {} at most", HumanSize(kMaxBytesPerGet));
    chunks.push_back({digest, location});
  }
  return chunks;
}

}  // namespace

Status StorePack(Store& store, const PackBuilder& pack,
                 absl::FunctionRef<Status(Transaction&, const std::string&)> index) {
  Database& database = store.database();
  // Until it is indexed, a gc on any server may remove it. Then it is written again.
  while (true) {
    ASSIGN_OR_RETURN(const int64_t sweeps, database.ReadValue(db::CountUnindexedPackSweeps));
    const std::string name = RandomId();
    if (Status written = store.packs().Put(name, pack.bytes()); !written.ok()) {
      if (database.ReadValue(db::CountUnindexedPackSweeps).value_or(sweeps) == sweeps)
        return written;
      continue;
    }
    ASSIGN_OR_RETURN(
        const bool indexed, database.WriteValue([&](Transaction& tx) -> StatusOr<bool> {
          ASSIGN_OR_RETURN(const int64_t sweeps_now, db::CountUnindexedPackSweeps(tx));
          if (sweeps_now != sweeps) return false;
          RETURN_IF_ERROR(db::InsertPack(tx, {name, std::ssize(pack.bytes()), store.Now()}));
          RETURN_IF_ERROR(index(tx, name));
          return true;
        }));
    if (indexed) return OkStatus();
    RETURN_IF_ERROR(store.packs().Remove(name));
  }
}

StatusOr<std::string> ReadEncodedChunk(PackStore& packs, const db::ChunkLocation& location) {
  ASSIGN_OR_RETURN(const std::string header, packs.Read(location.pack, 0, kPackHeaderBytes));
  RETURN_IF_ERROR(CheckPackHeader(location.pack, header));
  return packs.Read(location.pack, location.offset, location.stored_size);
}

StatusOr<v1::FindMissingChunksResponse> FindMissingChunks(
    Store& store, const v1::FindMissingChunksRequest& request) {
  v1::FindMissingChunksResponse response;
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    for (const std::string& bytes : request.digests()) {
      ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(bytes));
      ASSIGN_OR_RETURN(const auto known, db::FindChunk(tx, digest, request.project()));
      if (!known || known->damaged) response.add_digests(bytes);
    }
    return OkStatus();
  }));
  return response;
}

StatusOr<v1::PutChunksResponse> PutChunks(Store& store, const v1::PutChunksRequest& request) {
  RETURN_IF_ERROR(CheckLabel("the project", request.project()));
  std::vector<EncodedChunk> chunks;
  int64_t total = 0;
  for (const v1::Chunk& chunk : request.chunks()) {
    ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(chunk.digest()));
    ASSIGN_OR_RETURN(const std::string plain, DecodeChunk(chunk.encoded(), digest));
    chunks.push_back({digest, chunk.encoded(), std::ssize(plain)});
    total += std::ssize(plain);
    if (total > kMaxBytesPerPut) {
      return Invalid("the chunks decompress to more than {}; send them in several calls",
                     HumanSize(kMaxBytesPerPut));
    }
  }
  RETURN_IF_ERROR(StoreChunks(store, chunks, request.project()));
  return v1::PutChunksResponse();
}

StatusOr<v1::GetChunksResponse> GetChunks(Store& store, const v1::GetChunksRequest& request) {
  v1::GetChunksResponse response;
  std::vector<db::Chunk> news;
  const Status read = store.database().Read([&](Transaction& tx) -> Status {
    ASSIGN_OR_RETURN(std::vector<db::Chunk> chunks, LocateAll(tx, request));
    if (request.verify()) {
      ASSIGN_OR_RETURN(news, VerifyChunks(store.packs(), chunks));
    }
    for (const auto& [digest, location] : chunks) {
      if (request.verify() && location.damaged)
        return Damaged(
            "chunk {} is damaged in the store; `trackd check` on the server lists what is "
            "affected, and says how to heal it",
            digest.hex());
      v1::Chunk& chunk = *response.add_chunks();
      chunk.set_digest(digest.bytes());
      ASSIGN_OR_RETURN(*chunk.mutable_encoded(), ReadEncodedChunk(store.packs(), location));
    }
    return OkStatus();
  });
  RETURN_IF_ERROR(SaveDamage(store.database(), news));
  RETURN_IF_ERROR(read);
  return response;
}

StatusOr<std::vector<db::Chunk>> VerifyChunks(PackStore& packs, std::span<db::Chunk> chunks) {
  std::vector<db::Chunk> news;
  for (db::Chunk& chunk : chunks) {
    const StatusOr<std::string> encoded = ReadEncodedChunk(packs, chunk.location);
    Status sound = encoded.ok() ? DecodeChunk(*encoded, chunk.digest).status() : encoded.status();
    // Internal is what a disk gives for a block that it cannot read.
    if (!sound.ok() && !absl::IsDataLoss(sound) && !absl::IsInternal(sound)) return sound;
    if (std::exchange(chunk.location.damaged, !sound.ok()) == sound.ok()) news.push_back(chunk);
  }
  return news;
}

Status SaveDamage(Database& database, std::span<const db::Chunk> chunks) {
  if (chunks.empty()) return OkStatus();
  return database.Write([&](Transaction& tx) -> Status {
    for (const db::Chunk& chunk : chunks) RETURN_IF_ERROR(db::SetChunkDamaged(tx, chunk));
    return OkStatus();
  });
}

StatusOr<std::vector<Digest>> StorePieces(Store& store, std::span<const std::string_view> pieces,
                                          std::optional<std::string_view> project) {
  std::vector<std::string> encoded(pieces.size());
  std::vector<EncodedChunk> chunks;
  std::vector<Digest> digests;
  for (size_t i = 0; i < pieces.size(); ++i) {
    encoded[i] = EncodeChunk(pieces[i]);
    digests.push_back(Digest::Of(pieces[i]));
    chunks.push_back({digests.back(), encoded[i], std::ssize(pieces[i])});
  }
  RETURN_IF_ERROR(StoreChunks(store, chunks, project));
  return digests;
}

StatusOr<std::string> ReadChunk(Transaction& tx, PackStore& packs, std::string_view digest) {
  ASSIGN_OR_RETURN(const Digest parsed, Digest::FromBytes(digest));
  ASSIGN_OR_RETURN(const db::ChunkLocation location, Locate(tx, parsed, std::nullopt));
  ASSIGN_OR_RETURN(const std::string encoded, ReadEncodedChunk(packs, location));
  return DecodeChunk(encoded, parsed);
}

}  // namespace trackd
