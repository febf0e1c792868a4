// The files of a checkpoint where they lie, and whether they have changed since they were listed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/library/files/file_copy.h"

namespace trackd {

struct SavedFile {
  SourceFile source;
  // What a symlink is stored with.
  std::string link_target;
  uint64_t inode = 0;
  // In nanoseconds.
  int64_t changed_at = 0;
};

enum class OutsideFolders : uint8_t { kTake, kKeepLinks };

// Lists `top` and what lies below it, each folder before its content. So that the files can be
// loaded elsewhere, a link that leads outside `top` stands for what it leads to, and one that stays
// inside becomes relative. `outside` says whether that holds for links to folders too.
StatusOr<std::vector<SavedFile>> ListSavedFiles(const SourceFile& top, SourceFilter takes,
                                                OutsideFolders outside);

// Waits the few milliseconds after which another write would give a file another time.
void AwaitClockTick(const std::vector<SavedFile>& files);

// Aborted, with its name, if one has changed. A log in a folder may grow.
Status CheckUnchanged(const std::vector<SavedFile>& files);

// The folder in which the copy goes must exist.
Status CopySavedFile(const SavedFile& file, const Path& below);

}  // namespace trackd
