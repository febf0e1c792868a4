#include "server/core/content/trees.h"

#include "base/text.h"
#include "server/core/content/chunks.h"
#include "storage/formats/chunks/chunker.h"
#include "storage/formats/chunks/digest.h"
#include "storage/formats/chunks/tree.h"
#include "storage/tables/chunks.h"

namespace trackd {
namespace {

// Room for a million files, or 2 TB in few.
constexpr int64_t kMaxTreeBytes = 512 << 20;

Status AddChunks(const v1::Blob& blob, std::map<std::string, uint32_t>& chunks) {
  for (const v1::ChunkRef& chunk : blob.chunks()) {
    if (chunks.emplace(chunk.digest(), chunk.size()).first->second != chunk.size()) {
      return Invalid("chunk {} is given with two sizes", Hex(chunk.digest()));
    }
  }
  return OkStatus();
}

}  // namespace

StatusOr<IncomingTree> IncomingTree::Check(Transaction& tx, PackStore& packs,
                                           const std::string& project, const v1::Blob& blob,
                                           Digests& missing) {
  if (SizeOf(blob) > kMaxTreeBytes)
    return Invalid("there are too many files or bytes; save them in parts");
  const int missing_before = missing.size();
  IncomingTree incoming;
  incoming.project_ = project;
  incoming.tree_.blob = blob;
  RETURN_IF_ERROR(AddChunks(blob, incoming.chunks_));
  RETURN_IF_ERROR(incoming.CheckChunks(tx, missing));
  if (missing.size() > missing_before) return incoming;

  ASSIGN_OR_RETURN(const v1::Tree tree, ReadTree(tx, packs, blob));
  for (const v1::Tree::Entry& entry : tree.entries()) {
    incoming.tree_.file_count += entry.type() == v1::Tree::Entry::TYPE_DIRECTORY ? 0 : 1;
    incoming.tree_.size += SizeOf(entry.content());
    RETURN_IF_ERROR(AddChunks(entry.content(), incoming.chunks_));
  }
  RETURN_IF_ERROR(incoming.CheckChunks(tx, missing));
  return incoming;
}

StatusOr<std::optional<int64_t>> IncomingTree::Keep(Transaction& tx, Digests& missing) {
  if (tree_.blob.chunks().empty()) return std::nullopt;
  ASSIGN_OR_RETURN(const int64_t sweeps, db::CountSweeps(tx));
  if (sweeps != sweeps_) RETURN_IF_ERROR(CheckChunks(tx, missing));
  if (!missing.empty()) return std::nullopt;
  for (const std::string& pack : packs_) RETURN_IF_ERROR(db::ClaimPack(tx, pack));
  return db::PutTree(tx, tree_);
}

Status IncomingTree::CheckChunks(Transaction& tx, Digests& missing) {
  ASSIGN_OR_RETURN(sweeps_, db::CountSweeps(tx));
  tree_.chunk_keys.clear();
  for (const auto& [bytes, size] : chunks_) {
    ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(bytes));
    ASSIGN_OR_RETURN(const auto location, db::FindChunk(tx, digest, project_));
    if (!location || location->damaged) {
      *missing.Add() = bytes;
      continue;
    }
    if (location->plain_size != size)
      return Invalid("chunk {} has {} bytes, not {}", digest.hex(), location->plain_size, size);
    tree_.chunk_keys.push_back(digest.key());
    packs_.insert(location->pack);
  }
  return OkStatus();
}

StatusOr<v1::Tree> ReadTree(Transaction& tx, PackStore& packs, const v1::Blob& blob) {
  std::string bytes;
  bytes.reserve(SizeOf(blob));
  for (const v1::ChunkRef& chunk : blob.chunks()) {
    ASSIGN_OR_RETURN(const std::string plain, ReadChunk(tx, packs, chunk.digest()));
    bytes += plain;
  }
  return ParseTree(bytes);
}

StatusOr<v1::Blob> StoreTree(Store& store, const std::string& project, const v1::Tree& tree) {
  const std::string bytes = tree.SerializeAsString();
  std::vector<std::string_view> pieces;
  for (std::string_view rest = bytes; !rest.empty(); rest.remove_prefix(pieces.back().size())) {
    pieces.push_back(rest.substr(0, FirstChunkSize(rest)));
  }
  ASSIGN_OR_RETURN(const std::vector<Digest> digests, StorePieces(store, pieces, project));
  v1::Blob blob;
  for (size_t i = 0; i < pieces.size(); ++i) {
    v1::ChunkRef& chunk = *blob.add_chunks();
    chunk.set_digest(digests[i].bytes());
    chunk.set_size(static_cast<uint32_t>(pieces[i].size()));
  }
  return blob;
}

}  // namespace trackd
