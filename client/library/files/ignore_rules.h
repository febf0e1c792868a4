// Patterns in the syntax of .gitignore.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace trackd {

class IgnoreRules {
 public:
  // Adds the lines of a file that lies in `folder`, which is empty or ends in a slash. Later
  // patterns win, so add a folder's after its parent's.
  void Add(std::string_view folder, std::string_view lines);

  enum class Verdict : uint8_t {
    kNone,
    kIgnored,
    // By a pattern that starts with "!", and ends in a wildcard or in a plain name.
    kTaken,
    kTakenByName,
  };
  // That of the last pattern that matches. Says nothing of the folders above the path.
  Verdict Judge(std::string_view path, bool is_folder) const;
  bool Ignores(std::string_view path, bool is_folder) const {
    return Judge(path, is_folder) == Verdict::kIgnored;
  }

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
