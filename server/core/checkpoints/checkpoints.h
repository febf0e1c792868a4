// Committing and editing checkpoints.
#pragma once

#include "server/core/store/store.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::CommitCheckpointResponse> CommitCheckpoint(Store& store,
                                                        const v1::CommitCheckpointRequest& request);
StatusOr<v1::EditCheckpointResponse> EditCheckpoint(Store& store,
                                                    const v1::EditCheckpointRequest& request);

}  // namespace trackd
