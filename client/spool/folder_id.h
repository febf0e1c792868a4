#pragma once

#include <string>

#include "base/file.h"

namespace trackd {

// Returns an id for the absolute path `folder`. Processes get the same id if the path leads to the
// same folder for them, even on different machines. The folder need not exist yet.
std::string FolderId(const Path& folder);

}  // namespace trackd
