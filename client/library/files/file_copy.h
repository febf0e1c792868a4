// Copying files to the spool, where the trainer cannot overwrite them.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <vector>

#include "base/file.h"

namespace trackd {

// A file, a folder or a symlink.
struct SourceFile {
  std::string path;
  // The path of its copy, relative to the destination folder.
  std::string place;
  mode_t mode = 0;
  int64_t size = 0;
};

// Decides whether to include a file, or a folder with its contents. An error ends the listing.
using SourceFilter = absl::FunctionRef<StatusOr<bool>(const SourceFile&)>;

// Adds everything below `folder` to `files`, each folder before its contents. Does not follow
// symlinks. Skips sockets, pipes, devices and files that vanish during the listing.
Status ListSourceFiles(const SourceFile& folder, SourceFilter takes,
                       std::vector<SourceFile>& files);

// Estimates the disk space that copies of `files` need.
int64_t RoomFor(const std::vector<SourceFile>& files);

// The folder in which the copy goes must exist. The owner can always read and remove a copy.
Status CopySourceFile(const SourceFile& file, const Path& below);

}  // namespace trackd
