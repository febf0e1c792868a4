// Raising the version of a database, by the steps in schema.h.
#pragma once

#include <cstdint>

#include "storage/database/database.h"

namespace trackd {

// Takes the steps up to `version`, each in one transaction with its number. So a kill at any point
// leaves a whole database of some version, and any number of processes may do this at once.
// Returns the version that it found.
StatusOr<int64_t> UpgradeDatabase(Database& database, int64_t version);

// Makes the tables of `version` and the store's id, unless the database has any version.
Status CreateTables(const Database& database, Transaction& tx, int64_t version);

}  // namespace trackd
