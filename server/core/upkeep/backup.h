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

// Makes `folder` a data folder with a snapshot of the store, which a server may be using. Only the
// packs that the folder lacks are copied, and each is verified. An earlier backup in the folder
// stays intact until the very end.
// InvalidArgument: the folder holds something other than a backup of this store.
// DataLoss: the earlier backup has data that is now damaged in the store, so it is not replaced.
StatusOr<BackupReport> BackUp(Store& store, const Path& folder);

}  // namespace trackd
