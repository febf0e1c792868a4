#include "client/remote/blob_upload.h"

#include "storage/blobs/chunk_codec.h"
#include "storage/blobs/chunker.h"

namespace trackd {
namespace {

constexpr int64_t kBytesPerRequest = 8 << 20;
constexpr int kChunksPerRequest = 10'000;

}  // namespace

StatusOr<v1::Blob> BlobUpload::AddFile(const Path& path) {
  ASSIGN_OR_RETURN(const File file, File::Open(path));
  ASSIGN_OR_RETURN(const struct stat info, file.Stat());
  v1::Blob blob;
  for (int64_t offset = 0; offset < info.st_size;) {
    const int64_t size = std::min(kBytesPerRequest, info.st_size - offset);
    ASSIGN_OR_RETURN(const std::string bytes, file.Read(offset, size));
    if (std::ssize(bytes) < size) return Damaged("{} shrank while it was read", path.native());
    std::string_view rest = bytes;
    RETURN_IF_ERROR(AddChunks(rest, offset + size == info.st_size, blob));
    offset += size - std::ssize(rest);
  }
  return blob;
}

StatusOr<v1::Blob> BlobUpload::AddBytes(std::string_view bytes) {
  v1::Blob blob;
  RETURN_IF_ERROR(AddChunks(bytes, /*last=*/true, blob));
  return blob;
}

Status BlobUpload::AddChunks(std::string_view& bytes, bool last, v1::Blob& blob) {
  while (bytes.size() >= (last ? 1 : kMaxChunkBytes)) {
    const std::string_view plain = bytes.substr(0, FirstChunkSize(bytes));
    bytes.remove_prefix(plain.size());
    v1::ChunkRef& chunk = *blob.add_chunks();
    chunk.set_digest(Digest::Of(plain).bytes());
    chunk.set_size(static_cast<uint32_t>(plain.size()));
    if (content_.try_emplace(chunk.digest(), plain).second) waiting_.add_digests(chunk.digest());
    waiting_bytes_ += std::ssize(plain);
    if (waiting_bytes_ >= kBytesPerRequest || waiting_.digests_size() >= kChunksPerRequest) {
      RETURN_IF_ERROR(Finish());
    }
  }
  return OkStatus();
}

Status BlobUpload::Finish() {
  if (content_.empty()) return OkStatus();
  waiting_.set_project(project_);
  ASSIGN_OR_RETURN(const v1::FindMissingChunksResponse missing,
                   remote_.FindMissingChunks(waiting_));
  v1::PutChunksRequest request;
  request.set_project(project_);
  for (const std::string& digest : missing.digests()) {
    v1::Chunk& chunk = *request.add_chunks();
    chunk.set_digest(digest);
    chunk.set_encoded(EncodeChunk(content_[digest]));
  }
  if (!request.chunks().empty()) RETURN_IF_ERROR(remote_.PutChunks(request).status());
  reporter_.Progress(std::exchange(waiting_bytes_, 0));
  waiting_.Clear();
  content_.clear();
  return OkStatus();
}

}  // namespace trackd
