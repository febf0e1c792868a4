// Patterns in the syntax of .gitignore.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace trackd {

class IgnoreRules {
 public:
  // Adds the lines of an ignore file that is in `folder`, which is empty or ends in a slash. Later
  // patterns win, so add a folder's file after its parent's.
  void Add(std::string_view folder, std::string_view lines);

  enum class Verdict : uint8_t {
    kNone,
    kIgnored,
    // The pattern starts with "!". It ends in a wildcard (kTaken) or an exact name (kTakenByName).
    kTaken,
    kTakenByName,
  };
  // Returns the verdict of the last pattern that matches. Does not check the path's parent folders.
  Verdict Judge(std::string_view path, bool is_folder) const;
  bool Ignores(std::string_view path, bool is_folder) const {
    return Judge(path, is_folder) == Verdict::kIgnored;
  }

 private:
  struct Pattern {
    std::string folder;
    // The pattern, split at slashes. "**" stands for any number of folders.
    std::vector<std::string> parts;
    bool negated = false;
    bool only_folders = false;
  };

  std::vector<Pattern> patterns_;
};

}  // namespace trackd
