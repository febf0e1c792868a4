// Which files of a project's folder are its code. The first of these rules that applies decides:
//
// 1. What .trackdignore lists is out, and what it takes back by its plain name is in.
// 2. What git tracks is in.
// 3. Tools' own files, environments, stores and what looks like a secret are out.
// 4. What .trackdignore takes back by a wildcard is in.
// 5. What git ignores is out.
//
// Git is asked wherever it can answer. Its ignore files are read here for the other places: outside
// a repository, in a folder that git does not enter, and where git is missing or too slow.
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

// Whether it is a tool's own file, an environment or a store, or looks like a secret.
bool IsNoPartOfAProject(const SourceFile& file);

class CodeRules {
 public:
  // `root` and `excluded` are absolute paths. Of the latter, only tracked files are taken.
  CodeRules(const Path& root, std::vector<Path> excluded);

  // Whether to take a file or a folder. Ask about a folder before its content.
  bool Takes(const SourceFile& file);

  // Whether a file's changes may be recorded, given its path in the repository. Ask after Takes has
  // seen every folder.
  bool TakesChangesOf(std::string_view path) const;

  // Whether git has listed the root's files.
  bool follows_git() const { return folders_.at(prefix_).listed_by_git; }
  // Why git could not tell what a repository tracks.
  const Status& git_status() const { return git_status_; }

 private:
  // Paths in here are below the top of the root's repository, or else below the root.
  using Paths = std::set<std::string, std::less<>>;

  // How the untracked files of a folder are judged.
  struct Folder {
    // They must be in `untracked_`.
    bool listed_by_git = false;
    // They must not match `git_patterns_`.
    bool needs_patterns = true;
    // The folder would be out but for the tracked files in it.
    bool takes_only_tracked = false;
  };

  // Adds what git lists in the folder at `prefix`. Returns whether it has answered in full.
  bool AskGit(const Git& git, const std::string& prefix);
  void ReadGitsOtherIgnoreFiles(const Git& git, const std::string& prefix);
  void ReadIgnoreFiles(const Path& folder, const std::string& prefix);
  void Enter(const Path& path, const std::string& prefix, Folder folder);
  bool IsIgnoredByGit(const std::string& path, bool is_folder, const Folder& parent) const;

  const Path root_;
  const std::vector<Path> excluded_;
  // The root's path, with a slash; or empty.
  std::string prefix_;
  // By their paths, in that form.
  std::map<std::string, Folder> folders_;
  Paths tracked_;
  Paths untracked_;
  IgnoreRules trackd_patterns_;
  IgnoreRules git_patterns_;
  Status git_status_;
  // Then git is not asked for untracked files again.
  bool is_slow_to_list_ = false;
};

}  // namespace trackd
