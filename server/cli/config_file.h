#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"

namespace trackd {

// The values of each setting, by the name of its flag without the dashes in front.
using ConfigValues = std::map<std::string, std::vector<std::string>>;

// Reads a TOML file whose keys are among `known`; "_" may stand for "-". An error names the line.
StatusOr<ConfigValues> ReadServerConfig(const Path& file, const std::set<std::string>& known);

}  // namespace trackd
