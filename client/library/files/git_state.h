// What git says about a folder and its repository.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file.h"

namespace trackd {

struct GitState {
  // Empty before the first commit.
  std::string commit;
  // Empty when detached.
  std::string branch;
  // The tracked files that differ from the commit, by their paths in the repository.
  std::vector<std::string> changed;
  // False if git was too slow to tell.
  bool changes_known = true;
};

struct GitDiff {
  // For `git apply`.
  std::string patch;
  // The changes of binary files were too large, and are not in the patch.
  bool lacks_binary_files = false;
};

// Takes no lock in the repository. Each question fails with NotFound if git is not installed, and
// with DeadlineExceeded after a few seconds.
class Git {
 public:
  // Git refuses another user's repository, since its settings can run programs. In a container that
  // is the usual case. If `project` is the folder whose code is running, a repository of that
  // folder's owner is trusted as that code is.
  Git(Path folder, const Path& project);

  // The top of the repository that has the folder, if any.
  const std::optional<Path>& repository() const { return repository_; }

  // These two give the files in the folder, by their paths below it. A submodule or a nested
  // repository is one entry.
  StatusOr<std::vector<std::string>> ListTracked() const;
  // Without those that git ignores.
  StatusOr<std::vector<std::string>> ListUntracked() const;

  // The user's own ignore file, if the settings name one.
  StatusOr<Path> FindUsersIgnoreFile() const;
  // "info/exclude", which a worktree or a submodule has elsewhere than in its ".git".
  StatusOr<Path> FindRepositorysIgnoreFile() const;

  StatusOr<GitState> ReadState() const;
  // The changes of these files, given by their paths in the repository.
  StatusOr<GitDiff> ReadDiff(const std::vector<std::string>& paths) const;

 private:
  StatusOr<std::string> Run(const Path& folder, const std::vector<std::string>& arguments,
                            Seconds timeout) const;
  StatusOr<std::vector<std::string>> List(const std::vector<std::string>& arguments) const;
  StatusOr<Path> FindFile(const std::vector<std::string>& arguments) const;
  StatusOr<std::string> ReadPatch(const std::vector<std::string>& paths, bool binary) const;

  const Path folder_;
  const std::optional<Path> repository_;
  const bool is_trusted_;
};

}  // namespace trackd
