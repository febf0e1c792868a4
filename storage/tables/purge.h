// Queries that delete for good, and that tell how much there is to delete.
#pragma once

#include <vector>

#include "storage/database/database.h"

namespace trackd::db {

// From now on it takes nothing more, and cannot be restored. Its rows go with PurgeSome.
Status BeginPurge(Transaction& tx, ExperimentId experiment);

// The purged experiments that still have rows.
StatusOr<std::vector<ExperimentId>> ListExperimentsToPurge(Transaction& tx);

// Deletes a bounded number of a purged experiment's rows. Returns whether more are left.
StatusOr<bool> PurgeSome(Transaction& tx, ExperimentId experiment);

// Does nothing unless it is in the trash.
Status PurgeCheckpoint(Transaction& tx, CheckpointId checkpoint);

// What an experiment has besides trees.
struct RowUsage {
  int64_t points = 0;
  int64_t log_bytes = 0;
  // Points and the ends of log files, as they lie in the database.
  int64_t stored_bytes = 0;
};

StatusOr<RowUsage> MeasureRows(Transaction& tx, ExperimentId experiment);

}  // namespace trackd::db
