#pragma once

#include "server/core/store/store.h"
#include "trackd/v1/browsing.pb.h"

namespace trackd {

StatusOr<v1::ListFilesResponse> ListFiles(Store& store, const v1::ListFilesRequest& request);

}  // namespace trackd
