#pragma once

#include "server/core/store/store.h"
#include "storage/tables/experiments.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::SetTrashedResponse> SetTrashed(Store& store, const v1::SetTrashedRequest& request);
StatusOr<v1::ListTrashResponse> ListTrash(Store& store, const v1::ListTrashRequest& request);

// The notice for a writer that keeps writing after its experiment went to the trash.
v1::Notice InTrashNotice(const db::Experiment& experiment);

}  // namespace trackd
