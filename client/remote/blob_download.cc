#include "client/remote/blob_download.h"

#include "storage/blobs/chunk_codec.h"
#include "storage/blobs/tree.h"

namespace trackd {
namespace {

constexpr int64_t kBytesPerRequest = 8 << 20;
constexpr int kChunksPerRequest = 2000;

}  // namespace

void BlobDownload::Want(const v1::Blob& blob) {
  wanted_.insert(wanted_.end(), blob.chunks().begin(), blob.chunks().end());
}

StatusOr<std::string> BlobDownload::Next() {
  if (fetched_.empty()) {
    v1::GetChunksRequest request;
    request.set_project(project_);
    int64_t bytes = 0;
    for (const v1::ChunkRef& chunk : wanted_) {
      if (bytes >= kBytesPerRequest || request.digests_size() >= kChunksPerRequest) break;
      request.add_digests(chunk.digest());
      bytes += chunk.size();
    }
    ASSIGN_OR_RETURN(v1::GetChunksResponse response, remote_.GetChunks(request));
    if (response.chunks_size() != request.digests_size() || wanted_.empty()) {
      return Damaged("the server did not return the chunks that were asked for");
    }
    for (v1::Chunk& chunk : *response.mutable_chunks()) {
      fetched_.push_back(std::move(*chunk.mutable_encoded()));
    }
  }
  ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(wanted_.front().digest()));
  StatusOr<std::string> plain = DecodeChunk(fetched_.front(), digest);
  wanted_.pop_front();
  fetched_.pop_front();
  return plain;
}

StatusOr<v1::Tree> FetchTree(Remote& remote, const std::string& project, const v1::Blob& blob) {
  BlobDownload download(remote, project);
  download.Want(blob);
  std::string bytes;
  for (int i = 0; i < blob.chunks_size(); ++i) {
    ASSIGN_OR_RETURN(const std::string plain, download.Next());
    bytes += plain;
  }
  return ParseTree(bytes);
}

}  // namespace trackd
