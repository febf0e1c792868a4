// Content by digest: the packs and their index together.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "server/core/store/store.h"
#include "storage/formats/chunks/digest.h"
#include "storage/packs/pack.h"
#include "storage/packs/pack_store.h"
#include "storage/tables/chunks.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::FindMissingChunksResponse> FindMissingChunks(
    Store& store, const v1::FindMissingChunksRequest& request);
StatusOr<v1::PutChunksResponse> PutChunks(Store& store, const v1::PutChunksRequest& request);
StatusOr<v1::GetChunksResponse> GetChunks(Store& store, const v1::GetChunksRequest& request);

// Stores pieces of content as one chunk each, visible to the project if one is given, and returns
// their digests.
StatusOr<std::vector<Digest>> StorePieces(Store& store, std::span<const std::string_view> pieces,
                                          std::optional<std::string_view> project);

// Writes a pack, and only then adds it to the index, in one transaction with `index`, which is
// given its name.
Status StorePack(Store& store, const PackBuilder& pack,
                 absl::FunctionRef<Status(Transaction&, const std::string&)> index);

// Reads each chunk, and sets `damaged` to whether it does not match its digest. Returns those
// for which that is news.
StatusOr<std::vector<db::Chunk>> VerifyChunks(PackStore& packs, std::span<db::Chunk> chunks);
Status SaveDamage(Database& database, std::span<const db::Chunk> chunks);

// A pack stays for as long as a transaction that names it, so call these two within that.

// A chunk's plain bytes, verified.
StatusOr<std::string> ReadChunk(Transaction& tx, PackStore& packs, std::string_view digest);
// Not verified.
StatusOr<std::string> ReadEncodedChunk(PackStore& packs, const db::ChunkLocation& location);

}  // namespace trackd
