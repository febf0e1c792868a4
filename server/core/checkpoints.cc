#include "server/core/checkpoints.h"

#include <cmath>

#include "server/core/chunks.h"
#include "storage/base/id.h"
#include "storage/base/names.h"
#include "storage/base/text.h"
#include "storage/blobs/tree.h"
#include "storage/metadata/checkpoints.h"
#include "storage/metadata/chunks.h"
#include "storage/metadata/experiments.h"
#include "storage/metadata/sources.h"

namespace trackd {
namespace {

// Room for some millions of files.
constexpr int64_t kMaxTreeBytes = 512 << 20;

Status CheckCheckpoint(const v1::Checkpoint& checkpoint) {
  if (!IsId(checkpoint.id())) {
    return Invalid("a checkpoint's id must be 32 lower-case hex digits, not {}",
                   Quoted(checkpoint.id()));
  }
  if (!std::isfinite(checkpoint.created_at())) return Invalid("a checkpoint's time must be finite");
  if (SizeOf(checkpoint.tree()) > kMaxTreeBytes) {
    return Invalid("the checkpoint lists too many files; save it in parts");
  }
  for (const auto& [name, value] : checkpoint.metrics()) RETURN_IF_ERROR(CheckTag("metric", name));
  return OkStatus();
}

Status NoteMissing(Transaction& tx, const std::string& project, const v1::Blob& blob,
                   v1::CommitCheckpointResponse& response) {
  for (const v1::ChunkRef& chunk : blob.chunks()) {
    ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(chunk.digest()));
    ASSIGN_OR_RETURN(const auto location, db::FindChunk(tx, digest, project));
    if (!location) {
      response.add_missing_digests(chunk.digest());
    } else if (location->plain_size != chunk.size()) {
      return Invalid("chunk {} has {} bytes, not {}", digest.hex(), location->plain_size,
                     chunk.size());
    }
  }
  return OkStatus();
}

StatusOr<v1::Tree> ReadTree(Transaction& tx, PackStore& packs, const v1::Blob& blob) {
  std::string bytes;
  for (const v1::ChunkRef& chunk : blob.chunks()) {
    ASSIGN_OR_RETURN(const std::string plain, ReadChunk(tx, packs, chunk.digest()));
    bytes += plain;
  }
  return ParseTree(bytes);
}

}  // namespace

StatusOr<v1::CommitCheckpointResponse> CommitCheckpoint(
    Store& store, const v1::CommitCheckpointRequest& request) {
  v1::Checkpoint checkpoint = request.checkpoint();
  RETURN_IF_ERROR(CheckCheckpoint(checkpoint));
  v1::CommitCheckpointResponse response;
  db::Source writer;
  std::string project;
  std::optional<v1::Tree> tree;

  // Packs are read before the write begins, so that they hold up no other writer.
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    ASSIGN_OR_RETURN(const db::Writer found, db::GetWriter(tx, checkpoint.writer_id()));
    writer = found.source;
    ASSIGN_OR_RETURN(const bool committed, db::HasCheckpoint(tx, checkpoint.id()));
    if (committed) return OkStatus();
    ASSIGN_OR_RETURN(const db::Experiment experiment, db::GetExperiment(tx, writer.experiment));
    project = experiment.info.project();
    RETURN_IF_ERROR(NoteMissing(tx, project, checkpoint.tree(), response));
    if (!response.missing_digests().empty()) return OkStatus();
    ASSIGN_OR_RETURN(tree, ReadTree(tx, store.packs(), checkpoint.tree()));
    return OkStatus();
  }));
  if (!tree) return response;

  int64_t files = 0;
  int64_t size = 0;
  for (const v1::Tree::Entry& entry : tree->entries()) {
    files += entry.type() == v1::Tree::Entry::TYPE_DIRECTORY ? 0 : 1;
    size += SizeOf(entry.content());
  }
  checkpoint.set_file_count(files);
  checkpoint.set_size(size);
  RETURN_IF_ERROR(store.database().Write([&](Transaction& tx) -> Status {
    for (const v1::Tree::Entry& entry : tree->entries()) {
      RETURN_IF_ERROR(NoteMissing(tx, project, entry.content(), response));
    }
    if (!response.missing_digests().empty()) return OkStatus();
    RETURN_IF_ERROR(db::InsertCheckpoint(tx, writer.id, checkpoint));
    return db::TouchExperiment(tx, writer.experiment).status();
  }));
  return response;
}

}  // namespace trackd
