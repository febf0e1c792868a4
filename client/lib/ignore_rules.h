// Patterns in the syntax of .gitignore.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace trackd {

class IgnoreRules {
 public:
  // Adds the lines of a file that lies in `folder`, which is empty or ends in a slash. Later
  // patterns win, so add a folder's after its parent's.
  void Add(std::string_view folder, std::string_view lines);

  // True if the last pattern that matches ignores the path, false if it starts with "!", none if no
  // pattern matches. Says nothing of the folders above the path.
  std::optional<bool> Ignores(std::string_view path, bool is_folder) const;

 private:
  struct Pattern {
    std::string folder;
    // Between the slashes; "**" stands for any number of folders.
    std::vector<std::string> parts;
    bool negated = false;
    bool only_folders = false;
  };

  std::vector<Pattern> patterns_;
};

}  // namespace trackd
