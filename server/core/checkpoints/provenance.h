// Provenance is the code, git state and packages that a writer ran.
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

// Returns the provenance of the attempt that saved the checkpoint, else of the last writer that
// started before it was saved, else of the first writer. If any writer has code, only those with
// code count. Without a checkpoint, returns the last one.
StatusOr<v1::Provenance> FindProvenanceOf(Transaction& tx, ExperimentId experiment,
                                          const db::Checkpoint* checkpoint);

}  // namespace trackd
