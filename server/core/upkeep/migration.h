#pragma once

#include <cstdint>

#include "server/core/store/store.h"

namespace trackd {

struct MigrationReport {
  int64_t packs = 0;
  int64_t pack_bytes = 0;
  int64_t rows = 0;
};

// Moves the SQLite store in `target.folder` to `target.database`, to `target.packs`, or to both. It
// checks the store first, and compares the copy with the original. The store is unchanged until the
// very end, and a later call continues an interrupted one. It deletes nothing.
// FailedPrecondition: a server is using the store, or the target holds another store.
// DataLoss: the store is damaged.
StatusOr<MigrationReport> Migrate(const Store::Options& target);

}  // namespace trackd
