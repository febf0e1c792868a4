#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <deque>
#include <future>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"
#include "storage/formats/series/batch.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Cuts content into chunks and sends those that a project lacks. The caller reads, while a few
// threads hash, compress and send; memory does not grow with the content. The chunks of the
// returned blobs are stored by Commit. For one thread, which is also the one that reports.
class BlobUpload {
 public:
  // Fills a buffer, and returns fewer bytes only at the end.
  using Reader = absl::FunctionRef<StatusOr<size_t>(std::span<char>)>;

  BlobUpload(Remote& remote, std::string project, Reporter& reporter)
      : remote_(remote), project_(std::move(project)), reporter_(reporter) {}

  StatusOr<v1::Blob> AddStream(Reader read);
  StatusOr<v1::Blob> AddFile(const Path& path);
  StatusOr<v1::Blob> AddBytes(std::string_view bytes);
  // What lies below `folder`, as a serialized Tree.
  StatusOr<v1::Blob> AddFolder(const Path& folder);

  // Both finish the upload first, and return whether the server found every chunk.
  StatusOr<bool> Commit(const v1::Checkpoint& checkpoint);
  StatusOr<bool> Commit(const v1::Provenance& provenance);

 private:
  struct Chunk {
    std::string plain;
    std::string digest;
  };
  struct Batch {
    std::vector<Chunk> chunks;
    std::set<std::string> digests;
    int64_t bytes = 0;
  };

  Status AddEntries(const Path& root, const std::string& prefix, v1::Tree& tree);
  static std::vector<Chunk> Hashed(std::vector<Chunk> chunks);
  Status AddChunk(Chunk chunk, v1::Blob& blob);
  Status Send(Batch batch);
  // Sends as many as the link takes in one request, and drops those from `chunks`.
  Status PutSome(std::span<Chunk>& chunks);
  // Starts to send what has gathered, and waits until at most `in_flight` batches are on their way.
  Status Dispatch(size_t in_flight);

  Remote& remote_;
  const std::string project_;
  Reporter& reporter_;
  std::string buffer_;
  Batch gathered_;
  std::atomic<int64_t> unreported_ = 0;
  // On a slow link, requests take turns, since those side by side would all end late.
  std::mutex slow_link_;
  // Last, since its threads use the rest until they end.
  std::deque<std::future<Status>> sending_;
};

// Calls `upload_and_commit` until the commit finds no chunk missing: one
// may have been collected since the server said that it had it.
Status UploadUntilCommitted(Remote& remote, const std::string& project, Reporter& reporter,
                            absl::FunctionRef<StatusOr<bool>(BlobUpload&)> upload_and_commit);

}  // namespace trackd
