#pragma once

#include "server/core/store/store.h"
#include "storage/database/database.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::SetRetentionResponse> SetRetention(Store& store,
                                                const v1::SetRetentionRequest& request);

Status CheckRetention(const v1::Retention& retention);

// Moves to the trash the checkpoints that the experiment's policy, or else its project's, does not
// keep. The caller must call db::TouchExperiment.
Status ApplyRetention(Transaction& tx, ExperimentId experiment, double now);

}  // namespace trackd
