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
  // Where its copy goes, below some folder.
  std::string place;
  mode_t mode = 0;
  int64_t size = 0;
};

// Says whether to take a file, or a folder and what it holds. An error ends the listing.
using SourceFilter = absl::FunctionRef<StatusOr<bool>(const SourceFile&)>;

// Adds what lies below `folder`, each folder before its content. Follows no symlink, and leaves out
// sockets, pipes, devices and whatever vanishes meanwhile.
Status ListSourceFiles(const SourceFile& folder, SourceFilter takes,
                       std::vector<SourceFile>& files);

// About what their copies take on disk.
int64_t RoomFor(const std::vector<SourceFile>& files);

// The folder in which the copy goes must exist. The owner can always read and remove a copy.
Status CopySourceFile(const SourceFile& file, const Path& below);

}  // namespace trackd
