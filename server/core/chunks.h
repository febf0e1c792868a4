// Content by digest: the packs and their index together.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/core/store.h"
#include "storage/blobs/digest.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::FindMissingChunksResponse> FindMissingChunks(
    Store& store, const v1::FindMissingChunksRequest& request);
StatusOr<v1::PutChunksResponse> PutChunks(Store& store, const v1::PutChunksRequest& request);
StatusOr<v1::GetChunksResponse> GetChunks(Store& store, const v1::GetChunksRequest& request);

// Stores pieces of content as one chunk each, visible to no project, and returns their digests.
StatusOr<std::vector<Digest>> StorePieces(Store& store, std::span<const std::string_view> pieces);

// A chunk's plain bytes, verified.
StatusOr<std::string> ReadChunk(Transaction& tx, PackStore& packs, std::string_view digest);

}  // namespace trackd
