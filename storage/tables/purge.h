// Queries that delete data permanently, and that measure how much there is to delete.
#pragma once

#include <vector>

#include "storage/database/database.h"

namespace trackd::db {

// Marks the experiment as purged: it accepts no more data, and cannot be restored. PurgeSome then
// deletes its rows.
Status BeginPurge(Transaction& tx, ExperimentId experiment);

// The purged experiments that still have rows.
StatusOr<std::vector<ExperimentId>> ListExperimentsToPurge(Transaction& tx);

// Deletes a bounded number of a purged experiment's rows. Returns whether more are left.
// Points and event files that a fork shows are kept, and the experiment stays in the list above
// until its last fork is purged.
StatusOr<bool> PurgeSome(Transaction& tx, ExperimentId experiment);

// Does nothing unless the checkpoint is in the trash.
Status PurgeCheckpoint(Transaction& tx, CheckpointId checkpoint);

// The size of an experiment's data, other than its trees.
struct RowUsage {
  int64_t points = 0;
  int64_t log_bytes = 0;
  // The bytes in the database: the points, and the inline ends of log files.
  int64_t stored_bytes = 0;
};

StatusOr<RowUsage> MeasureRows(Transaction& tx, ExperimentId experiment);

}  // namespace trackd::db
