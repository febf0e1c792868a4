// The files of a project's code snapshot.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "client/library/files/code_rules.h"
#include "client/library/files/file_copy.h"

namespace trackd {

// Lists the code files in `root`. If they total more than `limit` bytes, the largest are left out
// until the rest fit, and `losses` says so. Fails if there are too many files to examine.
StatusOr<std::vector<SourceFile>> ListCodeFiles(const Path& root, CodeRules& rules, int64_t limit,
                                                std::vector<std::string>& losses);

}  // namespace trackd
