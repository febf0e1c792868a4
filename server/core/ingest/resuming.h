// Tells the writers of a restarted job which checkpoint to resume from.
#pragma once

#include "server/core/experiments/roster.h"
#include "server/core/store/store.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::ResumeWriterResponse> ResumeWriter(Store& store,
                                                const v1::ResumeWriterRequest& request);
StatusOr<v1::ClaimPathsResponse> ClaimPaths(Store& store, const v1::ClaimPathsRequest& request);

// Marks a new writer as resumed if another rank of its attempt has resumed. This is needed because
// often only one rank asks for the checkpoint.
Status ResumeWithOtherRanks(Transaction& tx, const Roster& roster, const db::Writer& writer,
                            double now);

}  // namespace trackd
