// The files of a project's code snapshot.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "client/library/files/code_rules.h"
#include "client/library/files/file_copy.h"

namespace trackd {

// The code in `root`, of `limit` bytes at most: the largest files are left out until it fits, and
// `losses` says so. Fails if there are too many files to look at.
StatusOr<std::vector<SourceFile>> ListCodeFiles(const Path& root, CodeRules& rules, int64_t limit,
                                                std::vector<std::string>& losses);

}  // namespace trackd
