// Finds and parses a trackd.toml. settings.cc defines what its keys mean.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace trackd {

inline constexpr std::string_view kConfigFileName = "trackd.toml";

struct ConfigEntry {
  std::string key;
  // The value as an environment variable would spell it. Unset for a list or a date, since no
  // setting has those types.
  std::optional<std::string> value;
  bool quoted = false;
  int64_t line = 0;
};

// Finds the nearest trackd.toml in or above `folder`. Skips folders that everybody may write to.
std::optional<Path> FindProjectConfigFile(const Path& folder);

// Returns the entries in file order. InvalidArgument names the file and the line of a mistake.
StatusOr<std::vector<ConfigEntry>> ReadConfigFile(const Path& file);

}  // namespace trackd
