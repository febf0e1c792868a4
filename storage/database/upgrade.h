// Raising the version of a database, by the steps in schema.h.
#pragma once

#include <cstdint>

#include "storage/database/database.h"

namespace trackd {

// Applies the steps up to `version`. Each step commits together with its version number, so a kill
// at any point leaves a consistent database, and any number of processes may do this at once.
// Returns the version that the database had before.
StatusOr<int64_t> UpgradeDatabase(Database& database, int64_t version);

// Creates the tables of `version` and the store's id, unless the database already has a version.
Status CreateTables(const Database& database, Transaction& tx, int64_t version);

}  // namespace trackd
