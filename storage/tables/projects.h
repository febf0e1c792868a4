// Queries on whole projects, and on their saved views.
#pragma once

#include <vector>

#include "storage/database/database.h"
#include "trackd/v1/browsing.pb.h"

namespace trackd::db {

// An empty project means all.
StatusOr<std::vector<v1::Project>> SummarizeProjects(Transaction& tx, std::string_view project);

// By name.
StatusOr<std::vector<v1::View>> ListSavedViews(Transaction& tx, std::string_view project);
Status InsertSavedView(Transaction& tx, std::string_view project, const v1::View& view);
Status DeleteSavedView(Transaction& tx, std::string_view project, std::string_view name);
StatusOr<int64_t> CountSavedViews(Transaction& tx, std::string_view project);

}  // namespace trackd::db
