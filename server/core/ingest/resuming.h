// Telling the writers of a restarted job where they go on.
#pragma once

#include "server/core/experiments/roster.h"
#include "server/core/store/store.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::ResumeWriterResponse> ResumeWriter(Store& store,
                                                const v1::ResumeWriterRequest& request);
StatusOr<v1::ClaimPathsResponse> ClaimPaths(Store& store, const v1::ClaimPathsRequest& request);

// For a new writer: if another rank of its attempt has resumed, so has it. Often only one rank
// asks.
Status ResumeWithOtherRanks(Transaction& tx, const Roster& roster, const db::Writer& writer,
                            double now);

}  // namespace trackd
