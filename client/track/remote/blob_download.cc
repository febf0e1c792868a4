#include "client/track/remote/blob_download.h"

#include "storage/formats/chunks/chunk_codec.h"
#include "storage/formats/chunks/digest.h"
#include "storage/formats/chunks/tree.h"

namespace trackd {
namespace {

constexpr int64_t kBytesPerRequest = 4 << 20;
constexpr size_t kChunksPerRequest = 1000;
constexpr size_t kRequestsInFlight = 4;

}  // namespace

void BlobDownload::Want(const v1::Blob& blob) {
  wanted_.insert(wanted_.end(), blob.chunks().begin(), blob.chunks().end());
}

StatusOr<std::string> BlobDownload::Next() {
  const int64_t limit = remote_.downloads().Limit(kBytesPerRequest);
  // On a slow link, requests side by side would all end late.
  const size_t in_flight = limit < kBytesPerRequest / 4 ? 1 : kRequestsInFlight;
  while (fetching_.size() < in_flight && !wanted_.empty()) {
    std::vector<v1::ChunkRef> chunks;
    for (int64_t bytes = 0; bytes < limit && chunks.size() < kChunksPerRequest && !wanted_.empty();
         wanted_.pop_front()) {
      bytes += chunks.emplace_back(std::move(wanted_.front())).size();
    }
    fetching_.push_back(
        std::async(std::launch::async, &BlobDownload::Fetch, this, std::move(chunks)));
  }
  if (fetched_.empty()) {
    if (fetching_.empty())
      return MakeError(StatusCode::kInternal, "a chunk is read that was not wanted");
    StatusOr<Chunks> next = fetching_.front().get();
    fetching_.pop_front();
    ASSIGN_OR_RETURN(fetched_, std::move(next));
  }
  std::string plain = std::move(fetched_.front());
  fetched_.pop_front();
  return plain;
}

StatusOr<BlobDownload::Chunks> BlobDownload::Fetch(const std::vector<v1::ChunkRef>& chunks) const {
  StatusOr<Chunks> plain = FetchOnce(chunks, /*verify=*/false);
  // So that the server learns of the damage, and takes the next copy that is sent.
  return absl::IsDataLoss(plain.status()) ? FetchOnce(chunks, /*verify=*/true) : std::move(plain);
}

StatusOr<BlobDownload::Chunks> BlobDownload::FetchOnce(const std::vector<v1::ChunkRef>& chunks,
                                                       bool verify) const {
  v1::GetChunksRequest request;
  request.set_project(project_);
  request.set_verify(verify);
  int64_t bytes = 0;
  for (const v1::ChunkRef& chunk : chunks) {
    request.add_digests(chunk.digest());
    bytes += chunk.size();
  }
  ASSIGN_OR_RETURN(const v1::GetChunksResponse response,
                   remote_.downloads().Measure(bytes, [&] { return remote_.GetChunks(request); }));
  if (response.chunks_size() != request.digests_size())
    return Damaged("the server did not return the chunks that were asked for");
  Chunks plain;
  for (int i = 0; i < response.chunks_size(); ++i) {
    ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(request.digests(i)));
    ASSIGN_OR_RETURN(plain.emplace_back(), DecodeChunk(response.chunks(i).encoded(), digest));
    if (plain.back().size() != chunks[i].size())
      return Damaged("chunk {} is listed with the wrong size", digest.hex());
  }
  return plain;
}

StatusOr<std::string> FetchBlob(Remote& remote, const std::string& project, const v1::Blob& blob) {
  BlobDownload download(remote, project);
  download.Want(blob);
  std::string bytes;
  for (int i = 0; i < blob.chunks_size(); ++i) {
    ASSIGN_OR_RETURN(const std::string plain, download.Next());
    bytes += plain;
  }
  return bytes;
}

StatusOr<v1::Tree> FetchTree(Remote& remote, const std::string& project, const v1::Blob& blob) {
  ASSIGN_OR_RETURN(const std::string bytes, FetchBlob(remote, project, blob));
  return ParseTree(bytes);
}

}  // namespace trackd
