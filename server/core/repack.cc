#include "server/core/repack.h"

#include <algorithm>

#include "server/core/chunks.h"
#include "storage/base/id.h"
#include "storage/blobs/chunk_codec.h"
#include "storage/blobs/pack.h"

namespace trackd {
namespace {

// Each is verified, so that damage does not spread to a pack that looks new.
StatusOr<std::vector<std::string>> ReadChunks(PackStore& packs,
                                              const std::vector<db::Chunk>& chunks) {
  std::vector<std::string> encoded;
  for (const db::Chunk& chunk : chunks) {
    ASSIGN_OR_RETURN(encoded.emplace_back(), ReadEncodedChunk(packs, chunk.location));
    RETURN_IF_ERROR(DecodeChunk(encoded.back(), chunk.digest).status());
  }
  return encoded;
}

}  // namespace

int64_t PackSizeFor(std::span<const db::Chunk> chunks) {
  int64_t size = chunks.empty() ? 0 : kPackHeaderBytes;
  for (const db::Chunk& chunk : chunks)
    size += int64_t{kChunkHeaderBytes} + chunk.location.stored_size;
  return size;
}

Status Repack(Store& store, std::span<const std::string> packs, Notices::List& notices) {
  const std::string name = RandomId();
  PackBuilder pack;
  std::vector<db::Chunk> moved;
  for (const std::string& old : packs) {
    ASSIGN_OR_RETURN(
        std::vector<db::Chunk> chunks,
        store.database().ReadValue([&](Transaction& tx) { return db::ListChunksOfPack(tx, old); }));
    const StatusOr<std::vector<std::string>> encoded = ReadChunks(store.packs(), chunks);
    if (absl::IsDataLoss(encoded.status())) {
      notices.Add()->set_text(
          fmt::format("pack {} is left as it is: {}", old, Message(encoded.status())));
      continue;
    }
    RETURN_IF_ERROR(encoded.status());
    for (size_t i = 0; i < chunks.size(); ++i) {
      db::Chunk& chunk = moved.emplace_back(std::move(chunks[i]));
      chunk.location.pack = name;
      chunk.location.offset = pack.Add(chunk.digest, (*encoded)[i]);
    }
  }
  if (moved.empty()) return OkStatus();
  return StorePack(store, name, pack, [&](Transaction& tx) -> Status {
    for (const db::Chunk& chunk : moved) RETURN_IF_ERROR(db::MoveChunk(tx, chunk));
    return db::ClaimPack(tx, name);
  });
}

StatusOr<std::set<std::string>> RemoveEmptyPacks(Store& store, std::span<const std::string> packs) {
  std::set<std::string> empty;
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    for (const std::string& pack : packs) {
      ASSIGN_OR_RETURN(const std::vector<db::Chunk> chunks, db::ListChunksOfPack(tx, pack));
      if (chunks.empty()) empty.insert(pack);
    }
    return OkStatus();
  }));
  store.database().AwaitReads();
  for (const std::string& pack : empty) RETURN_IF_ERROR(store.packs().Remove(pack));
  RETURN_IF_ERROR(store.database().Write([&](Transaction& tx) -> Status {
    for (const std::string& pack : empty) RETURN_IF_ERROR(db::DeletePack(tx, pack));
    return OkStatus();
  }));
  return empty;
}

StatusOr<std::vector<PackStore::Listed>> FindStrayPacks(Store& store) {
  ASSIGN_OR_RETURN(const std::vector<PackStore::Listed> before, store.packs().List());
  store.pack_writes().Await();
  // What was listed then is in the index by now, or has been renamed, or never will be.
  std::set<std::string_view> suspects;
  for (const PackStore::Listed& pack : before) suspects.insert(pack.name);
  ASSIGN_OR_RETURN(const std::vector<db::Pack> indexed, store.database().ReadValue(db::ListPacks));
  for (const db::Pack& pack : indexed) suspects.erase(pack.name);
  if (suspects.empty()) return std::vector<PackStore::Listed>();
  ASSIGN_OR_RETURN(std::vector<PackStore::Listed> stray, store.packs().List());
  std::erase_if(stray,
                [&](const PackStore::Listed& pack) { return !suspects.contains(pack.name); });
  return stray;
}

}  // namespace trackd
