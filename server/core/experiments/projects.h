// Projects as a whole, and their saved views.
#pragma once

#include "server/core/store/store.h"
#include "trackd/v1/browsing.pb.h"

namespace trackd {

StatusOr<v1::ListProjectsResponse> ListProjects(Store& store,
                                                const v1::ListProjectsRequest& request);

StatusOr<v1::ListViewsResponse> ListViews(Store& store, const v1::ListViewsRequest& request);
StatusOr<v1::SaveViewResponse> SaveView(Store& store, const v1::SaveViewRequest& request);

}  // namespace trackd
