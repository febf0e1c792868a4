#pragma once

#include <map>
#include <string>

#include "client/remote/remote.h"
#include "client/remote/reporter.h"

namespace trackd {

// Cuts content into chunks and sends those that a project lacks, a few megabytes at a time. Memory
// does not grow with the content. The chunks of the returned blobs are stored once Finish succeeds.
class BlobUpload {
 public:
  BlobUpload(Remote& remote, std::string project, Reporter& reporter)
      : remote_(remote), project_(std::move(project)), reporter_(reporter) {}

  StatusOr<v1::Blob> AddFile(const Path& path);
  StatusOr<v1::Blob> AddBytes(std::string_view bytes);
  Status Finish();

 private:
  // Takes chunks off `bytes`: all of it if `last`, else while a whole chunk surely remains.
  Status AddChunks(std::string_view& bytes, bool last, v1::Blob& blob);

  Remote& remote_;
  const std::string project_;
  Reporter& reporter_;
  // Not yet offered to the server, in order.
  v1::FindMissingChunksRequest waiting_;
  std::map<std::string, std::string> content_;  // By digest.
  int64_t waiting_bytes_ = 0;
};

}  // namespace trackd
