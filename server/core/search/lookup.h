// Resolves the references that users type to an experiment or a checkpoint.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/core/checkpoints/checkpoint_list.h"
#include "server/core/store/store.h"
#include "storage/tables/checkpoints.h"
#include "storage/tables/experiments.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::FindExperimentResponse> FindExperiment(Store& store,
                                                    const v1::FindExperimentRequest& request);
StatusOr<v1::FindCheckpointResponse> FindCheckpoint(Store& store,
                                                    const v1::FindCheckpointRequest& request);

struct FoundCheckpoint {
  db::Experiment experiment;
  // Unset if the reference names only an experiment, and that has no checkpoint.
  std::optional<db::Checkpoint> checkpoint;
  // Its other parts.
  std::vector<db::Checkpoint> parts;
  std::vector<std::string> remarks;

  // Sets `checkpoint` to `chosen`, which is in `list`, and `parts` to the parts that `rank` saved.
  // The default is the checkpoint's own rank.
  void Choose(const CheckpointList& list, const db::Checkpoint& chosen,
              std::optional<int32_t> rank);
  StatusOr<v1::FindCheckpointResponse> ToResponse(Transaction& tx) const;
};

// NotFound: the checkpoint is in the trash.
StatusOr<FoundCheckpoint> TakeCheckpoint(Transaction& tx, const db::Checkpoint& checkpoint);

// As FindCheckpoint.
StatusOr<FoundCheckpoint> ResolveCheckpoint(Transaction& tx,
                                            const v1::FindCheckpointRequest& request);

}  // namespace trackd
