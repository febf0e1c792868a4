#pragma once

#include <optional>

#include "base/file.h"

namespace trackd {

// HOME, else what the system's list of users says.
std::optional<Path> HomeFolder();

// Replaces a leading "~" or "~name" by that user's home folder, as a shell does not after "=", in
// quotes or in a file. Any other path comes back as it is, as does one of an unknown user.
Path ExpandHome(const Path& path);

}  // namespace trackd
