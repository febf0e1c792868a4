// Queries on what writers ran. A writer is named by its source.
#pragma once

#include <optional>

#include "storage/database/database.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {

// Saves the git state and the trees; does nothing the second time.
Status InsertProvenance(Transaction& tx, SourceId writer, const v1::Provenance& provenance,
                        std::optional<int64_t> code, std::optional<int64_t> git_diff);

Status PutPackage(Transaction& tx, SourceId writer, std::string_view name,
                  std::string_view version);

// The result has no writer_id. Returns nothing if nothing is recorded.
StatusOr<std::optional<v1::Provenance>> FindProvenance(Transaction& tx, SourceId writer);

}  // namespace trackd::db
