#pragma once

#include <string>

#include "base/file.h"

namespace trackd {

// Equal for processes to which the absolute path `folder` is the same folder, also on different
// machines. The folder need not exist yet.
std::string FolderId(const Path& folder);

}  // namespace trackd
