#pragma once

#include <optional>

#include "base/file.h"

namespace trackd {

// Returns $HOME, or else the home folder in the system's user database.
std::optional<Path> HomeFolder();

// Replaces a leading "~" or "~name" with that user's home folder. A shell does not do this after
// "=", in quotes or in a file. Other paths, and those of unknown users, are returned unchanged.
Path ExpandHome(const Path& path);

}  // namespace trackd
