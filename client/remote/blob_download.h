#pragma once

#include <deque>
#include <string>

#include "client/remote/remote.h"

namespace trackd {

// Fetches a list of chunks in order, many per call, and verifies each.
class BlobDownload {
 public:
  BlobDownload(Remote& remote, std::string project)
      : remote_(remote), project_(std::move(project)) {}

  // Adds the blob's chunks to the list.
  void Want(const v1::Blob& blob);

  // The plain bytes of the next chunk on the list.
  StatusOr<std::string> Next();

 private:
  Remote& remote_;
  const std::string project_;
  std::deque<v1::ChunkRef> wanted_;
  std::deque<std::string> fetched_;  // Encoded; the first of wanted_.
};

// Fetches a tree, and checks that it is safe to lay out.
StatusOr<v1::Tree> FetchTree(Remote& remote, const std::string& project, const v1::Blob& blob);

}  // namespace trackd
