#pragma once

#include "server/core/store/store.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// Empties the trash, finds the chunks that are still in use, and deletes the others pack by pack.
// If a commit races with it, either gc sees the commit in time, or the commit finds chunks missing.
StatusOr<v1::CollectGarbageResponse> CollectGarbage(Store& store,
                                                    const v1::CollectGarbageRequest& request);

}  // namespace trackd
