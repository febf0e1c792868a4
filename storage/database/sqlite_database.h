#pragma once

#include <functional>
#include <memory>

#include "base/file.h"
#include "storage/database/database.h"
#include "storage/database/schema.h"

namespace trackd {

// Opens the database without upgrading it, or creates it with the schema `new_version`. Several
// processes may have it open. `on_commit` is called after each group of writes, on a writer's
// thread, and must be quick. FailedPrecondition: the database is from a later release.
StatusOr<std::unique_ptr<Database>> OpenSqliteDatabase(const Path& path,
                                                       std::function<void()> on_commit,
                                                       int64_t new_version = kSchemaVersion);

}  // namespace trackd
