#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "server/core/store/store.h"

namespace trackd {

struct BackupReport {
  int64_t database_bytes = 0;
  int64_t packs_copied = 0;
  int64_t pack_bytes_copied = 0;
  int64_t packs_kept = 0;
  int64_t packs_removed = 0;
  // Packs that are missing or damaged in the store, and so in the backup.
  std::vector<std::string> damaged_packs;
};

// Makes `folder` a data folder with one moment's state of the store, which a server may be serving.
// Only packs that it lacks are copied, and each is verified. Until the very end, an earlier backup
// there stays whole. InvalidArgument: it holds something else than a backup of this store.
// DataLoss: the earlier backup has what is now damaged in the store, and so is not replaced.
StatusOr<BackupReport> BackUp(Store& store, const Path& folder);

}  // namespace trackd
