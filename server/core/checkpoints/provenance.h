// What writers ran.
#pragma once

#include <vector>

#include "server/core/experiments/roster.h"
#include "server/core/store/store.h"
#include "storage/tables/checkpoints.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::CommitProvenanceResponse> CommitProvenance(Store& store,
                                                        const v1::CommitProvenanceRequest& request);

// Oldest first.
StatusOr<std::vector<v1::Provenance>> ListProvenance(Transaction& tx, const Roster& roster);

// That of the last writer to start before the checkpoint was saved, or else the first; one with
// code if any has. Without a checkpoint, the last.
StatusOr<v1::Provenance> FindProvenanceOf(Transaction& tx, ExperimentId experiment,
                                          const db::Checkpoint* checkpoint);

}  // namespace trackd
