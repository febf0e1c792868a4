#pragma once

#include <absl/functional/function_ref.h>

#include <set>
#include <string>

#include "base/file.h"

namespace trackd {

// A folder into which a checkout writes. It never writes through a symlink below that folder, so
// nothing lands outside it. Paths must have passed CheckRelativePath.
class TargetFolder {
 public:
  enum class Links : uint8_t {
    kReplace,
    // For restoring a job's own files. An existing link to a folder elsewhere, such as "out" ->
    // "/scratch/out", is treated as that folder. A link such as "last" -> "step-200" is not.
    kFollowToFolders,
  };
  enum class Kind : uint8_t { kFile, kDirectory, kSymlink };

  explicit TargetFolder(Path root, Links links = Links::kReplace)
      : root_(std::move(root)), links_(links) {}

  const Path& root() const { return root_; }

  // Returns whether `path` must be written, and records what that would replace. Changes nothing on
  // disk. `is_same` is called only if something of the right kind exists there.
  // AlreadyExists: a folder is in the way.
  StatusOr<bool> Check(const std::string& path, Kind kind,
                       absl::FunctionRef<bool(const Path&)> is_same);

  // What Check has found in the way.
  const std::set<std::string>& replaced() const { return replaced_; }
  // Fails if anything would be replaced. `remedy` tells the user how to allow that.
  Status CheckNothingIsReplaced(std::string_view remedy) const;

  // Creates the parent folders of `path`, removes what is in the way, and returns the full path.
  // Call Check first.
  StatusOr<Path> Prepare(const std::string& path, Kind kind);

 private:
  const Path root_;
  const Links links_;
  std::set<std::string> replaced_;
  // The folders that are known to exist.
  std::set<std::string, std::less<>> folders_;
};

}  // namespace trackd
