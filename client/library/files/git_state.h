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

// Runs git queries, without taking any lock in the repository. Each query fails with NotFound if
// git is not installed, and with DeadlineExceeded after a few seconds.
class Git {
 public:
  // Git refuses another user's repository, because its settings can run programs. That is the usual
  // case in a container. `project` is the folder whose code is running. Since that code is already
  // trusted, so is a repository with the same owner.
  Git(Path folder, const Path& project);

  // The top of the repository that has the folder, if any.
  const std::optional<Path>& repository() const { return repository_; }

  // These two list the files in the folder, relative to it. A submodule or a nested repository is
  // one entry.
  StatusOr<std::vector<std::string>> ListTracked() const;
  // Leaves out the files that git ignores.
  StatusOr<std::vector<std::string>> ListUntracked() const;

  // The user's own ignore file, if the settings name one.
  StatusOr<Path> FindUsersIgnoreFile() const;
  // Finds "info/exclude". For a worktree or a submodule, that file is not inside its ".git".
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
