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
    // For putting a job's own files back: a link that was there before and leads to a folder
    // elsewhere, such as "out" -> "/scratch/out", is taken for that folder. Not so "last" ->
    // "step-200".
    kFollowToFolders,
  };
  enum class Kind : uint8_t { kFile, kDirectory, kSymlink };

  explicit TargetFolder(Path root, Links links = Links::kReplace)
      : root_(std::move(root)), links_(links) {}

  const Path& root() const { return root_; }

  // Changes nothing. Returns whether `path` must be written, and notes what that would replace.
  // `is_same` is asked only if something of the right kind is there. AlreadyExists: a folder is in
  // the way.
  StatusOr<bool> Check(const std::string& path, Kind kind,
                       absl::FunctionRef<bool(const Path&)> is_same);

  // What Check has found in the way.
  const std::set<std::string>& replaced() const { return replaced_; }
  // The error for when that may not be replaced; `remedy` says how to allow it.
  Status CheckNothingIsReplaced(std::string_view remedy) const;

  // Creates the folders above `path`, clears the way, and returns the full path. Check first.
  StatusOr<Path> Prepare(const std::string& path, Kind kind);

 private:
  const Path root_;
  const Links links_;
  std::set<std::string> replaced_;
  // Known to be there.
  std::set<std::string, std::less<>> folders_;
};

}  // namespace trackd
