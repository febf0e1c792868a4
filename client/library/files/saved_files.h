// Lists a checkpoint's files in their original place, and detects whether they change afterwards.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/library/files/file_copy.h"

namespace trackd {

struct SavedFile {
  SourceFile source;
  // The target to store, if the file is a symlink.
  std::string link_target;
  uint64_t inode = 0;
  // In nanoseconds.
  int64_t changed_at = 0;
};

enum class OutsideFolders : uint8_t { kTake, kKeepLinks };

// Lists `top` and everything below it, each folder before its contents. So that the files can be
// loaded elsewhere, a symlink that points outside `top` is replaced by its target, and one that
// points inside becomes relative. `outside` says whether links to outside folders are replaced too.
StatusOr<std::vector<SavedFile>> ListSavedFiles(const SourceFile& top, SourceFilter takes,
                                                OutsideFolders outside);

// Waits a few milliseconds, until any further write would give a file a different timestamp.
void AwaitClockTick(const std::vector<SavedFile>& files);

// Aborted: a file has changed, and the error names it. A log file within a folder may grow.
Status CheckUnchanged(const std::vector<SavedFile>& files);

// The folder in which the copy goes must exist.
Status CopySavedFile(const SavedFile& file, const Path& below);

}  // namespace trackd
