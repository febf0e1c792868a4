// Decides which files in a project's folder go into its code snapshot. The first rule that applies
// decides:
//
// 1. Files that .trackdignore lists are excluded. Those it negates by exact name are included.
// 2. Files that git tracks are included.
// 3. Tools' own files, environments, stores and files that look like secrets are excluded.
// 4. Files that .trackdignore negates with a wildcard are included.
// 5. Files that git ignores are excluded.
//
// Git itself is asked wherever it can answer. This code reads git's ignore files only outside a
// repository, in folders that git does not enter, and when git is missing or too slow.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "client/library/files/file_copy.h"
#include "client/library/files/git_state.h"
#include "client/library/files/ignore_rules.h"

namespace trackd {

// Whether `file` is a tool's own file, an environment or a store, or looks like a secret.
bool IsNoPartOfAProject(const SourceFile& file);

class CodeRules {
 public:
  // `root` and `excluded` are absolute paths. Within `excluded`, only tracked files are included.
  CodeRules(const Path& root, std::vector<Path> excluded);

  // Whether to include a file or a folder. Ask about a folder before its contents.
  bool Takes(const SourceFile& file);

  // Whether a file's changes may be recorded, given its path in the repository. Ask after Takes has
  // seen every folder.
  bool TakesChangesOf(std::string_view path) const;

  // Whether git has listed the root's files.
  bool follows_git() const { return folders_.at(prefix_).listed_by_git; }
  // Why git could not tell what a repository tracks.
  const Status& git_status() const { return git_status_; }

 private:
  // These paths are relative to the top of the root's repository, or to the root if there is none.
  using Paths = std::set<std::string, std::less<>>;

  // How the untracked files of a folder are judged.
  struct Folder {
    // An untracked file is included only if it is in `untracked_`.
    bool listed_by_git = false;
    // An untracked file is included only if it does not match `git_patterns_`.
    bool needs_patterns = true;
    // The folder is excluded, except for the tracked files in it.
    bool takes_only_tracked = false;
  };

  // Adds the files that git lists in the folder at `prefix`. Returns whether git answered in full.
  bool AskGit(const Git& git, const std::string& prefix);
  void ReadGitsOtherIgnoreFiles(const Git& git, const std::string& prefix);
  void ReadIgnoreFiles(const Path& folder, const std::string& prefix);
  void Enter(const Path& path, const std::string& prefix, Folder folder);
  bool IsIgnoredByGit(const std::string& path, bool is_folder, const Folder& parent) const;

  const Path root_;
  const std::vector<Path> excluded_;
  // The root's relative path with a trailing slash, or empty.
  std::string prefix_;
  // Keyed by paths in the same form as `prefix_`.
  std::map<std::string, Folder> folders_;
  Paths tracked_;
  Paths untracked_;
  IgnoreRules trackd_patterns_;
  IgnoreRules git_patterns_;
  Status git_status_;
  // If set, git is not asked for untracked files again.
  bool is_slow_to_list_ = false;
};

}  // namespace trackd
