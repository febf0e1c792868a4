#pragma once

#include <functional>
#include <memory>
#include <string>

#include "storage/database/database.h"

namespace trackd {

// Opens the database at `url` as it is, creating the tables if need be and `create` allows. Any
// number of processes may have it open. While it cannot be reached, each operation is Unavailable;
// the next connects again. `on_commit` is as for OpenSqliteDatabase, and does not tell of others'
// commits. FailedPrecondition: the database is of a later release.
StatusOr<std::unique_ptr<Database>> OpenPostgresDatabase(const std::string& url, bool create,
                                                         std::function<void()> on_commit);

// After rows were inserted with their ids, has new rows get higher ones.
Status ContinuePostgresIds(Transaction& tx);

}  // namespace trackd
