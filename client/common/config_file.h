// Finds and parses a trackd.toml. What its keys mean is in settings.cc.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace trackd {

inline constexpr std::string_view kConfigFileName = "trackd.toml";

struct ConfigEntry {
  std::string key;
  // As a variable would have it. None for a list or a date, which no setting is.
  std::optional<std::string> value;
  bool quoted = false;
  int64_t line = 0;
};

// The nearest one in or above `folder`, except in folders that everybody may write to.
std::optional<Path> FindProjectConfigFile(const Path& folder);

// In the file's order. InvalidArgument names the file and the line of a mistake.
StatusOr<std::vector<ConfigEntry>> ReadConfigFile(const Path& file);

}  // namespace trackd
