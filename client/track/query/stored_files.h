#pragma once

#include <map>
#include <string>

#include "client/track/remote/blob_download.h"
#include "client/track/remote/remote.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// The files of a checkpoint, of code, or of the one laid over the other.
class StoredFiles {
 public:
  using Entry = v1::Tree::Entry;
  using Entries = std::map<std::string, Entry>;

  // `remote` must outlive this.
  StoredFiles(Remote& remote, std::string project)
      : remote_(&remote), project_(std::move(project)) {}

  // Fetches a serialized Tree, which may be unset, and lays it over what is there.
  Status Add(const v1::Blob& tree);
  // Keeps only one file or folder. NotFound suggests another.
  Status Narrow(const std::string& path);

  // Each folder before its content.
  const Entries& entries() const { return entries_; }
  // Of files and symlinks.
  int64_t CountFiles() const;
  int64_t CountBytes() const;

  // A file, through any symlinks that stay among the entries. An empty path means the only one.
  StatusOr<const Entry*> FindFile(const std::string& path) const;
  // Verified. Fewer bytes only at the end of the file.
  StatusOr<std::string> Read(const Entry& file, int64_t offset, int64_t size);

  BlobDownload NewDownload() const { return {*remote_, project_}; }

 private:
  Status NoSuchPath(const std::string& path) const;

  Remote* remote_;
  std::string project_;
  Entries entries_;
  // The next read usually starts in the chunk in which the last one ended.
  std::string last_digest_;
  std::string last_chunk_;
};

// What checking out a checkpoint, or a bare experiment, writes. An empty path means all. Fails if
// that is nothing, and says why.
StatusOr<StoredFiles> FetchFilesOf(Remote& remote, const v1::FindCheckpointResponse& found,
                                   bool with_code, const std::string& path);

}  // namespace trackd
