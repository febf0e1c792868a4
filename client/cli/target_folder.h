#pragma once

#include <absl/functional/function_ref.h>

#include <string>

#include "storage/base/file.h"

namespace trackd {

// A folder into which a checkout writes. It never writes through a symlink below that folder, so
// nothing lands outside it. Paths must have passed CheckRelativePath.
class TargetFolder {
 public:
  // Without `force`, what is in the way is an error, unless it is what would be written.
  TargetFolder(Path root, bool force) : root_(std::move(root)), force_(force) {}

  enum class Kind : uint8_t { kFile, kDirectory, kSymlink };

  // Changes nothing. Returns whether `path` must be written, or an error if it may not be.
  // `is_same` is asked only if something of the right kind is there.
  StatusOr<bool> Check(const std::string& path, Kind kind,
                       absl::FunctionRef<bool(const Path&)> is_same) const;

  // Creates the folders above `path`, clears the way, and returns the full path.
  StatusOr<Path> Prepare(const std::string& path, Kind kind) const;

 private:
  const Path root_;
  const bool force_;
};

}  // namespace trackd
