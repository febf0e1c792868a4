#pragma once

#include <deque>
#include <future>
#include <string>
#include <vector>

#include "client/track/remote/remote.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Fetches a list of chunks in order and verifies each. A few threads work ahead of the caller.
class BlobDownload {
 public:
  BlobDownload(Remote& remote, std::string project)
      : remote_(remote), project_(std::move(project)) {}

  // Both add to the list.
  void Want(const v1::ChunkRef& chunk) { wanted_.push_back(chunk); }
  void Want(const v1::Blob& blob);

  // The plain bytes of the next chunk on the list.
  StatusOr<std::string> Next();

 private:
  using Chunks = std::deque<std::string>;

  StatusOr<Chunks> Fetch(const std::vector<v1::ChunkRef>& chunks) const;
  StatusOr<Chunks> FetchOnce(const std::vector<v1::ChunkRef>& chunks, bool verify) const;

  Remote& remote_;
  const std::string project_;
  std::deque<v1::ChunkRef> wanted_;
  Chunks fetched_;
  std::deque<std::future<StatusOr<Chunks>>> fetching_;
};

StatusOr<std::string> FetchBlob(Remote& remote, const std::string& project, const v1::Blob& blob);

// Fetches a tree, and checks that it is safe to write to a folder.
StatusOr<v1::Tree> FetchTree(Remote& remote, const std::string& project, const v1::Blob& blob);

}  // namespace trackd
