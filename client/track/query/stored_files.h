#pragma once

#include <map>
#include <string>

#include "client/track/remote/blob_download.h"
#include "client/track/remote/remote.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// The files of a checkpoint, of a code snapshot, or of a checkpoint on top of a snapshot.
class StoredFiles {
 public:
  using Entry = v1::Tree::Entry;
  using Entries = std::map<std::string, Entry>;

  // `remote` must outlive this.
  StoredFiles(Remote& remote, std::string project)
      : remote_(&remote), project_(std::move(project)) {}

  // Fetches a serialized Tree, which may be unset. Its entries replace those with the same paths.
  Status Add(const v1::Blob& tree);
  // Keeps only one file or folder. A NotFound error suggests a similar path.
  Status Narrow(const std::string& path);

  // Each folder before its content.
  const Entries& entries() const { return entries_; }
  // Both count files and symlinks.
  int64_t CountFiles() const;
  int64_t CountBytes() const;

  // Finds a file, following symlinks that stay among the entries. An empty path means the only
  // file.
  StatusOr<const Entry*> FindFile(const std::string& path) const;
  // Verifies what it reads. Returns fewer bytes only at the end of the file.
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

// Fetches the list of files to check out for a checkpoint, or for an experiment without one. An
// empty path means all files. If there are none, the error says why.
StatusOr<StoredFiles> FetchFilesOf(Remote& remote, const v1::FindCheckpointResponse& found,
                                   bool with_code, const std::string& path);

}  // namespace trackd
