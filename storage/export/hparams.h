// An experiment's rows in TensorBoard's HParams tab.
//
// A row is a start record with the params and an end record with the status. Its metrics are the
// last scalars at and below the records' run, so the records go to the experiment's top folder,
// merged with any that a log folder brought there. The tab keeps only the first of each kind. So
// the end record waits for the end, and an experiment whose records have become wrong is rebuilt.
//
// The tab fails for all runs if a metric of one has a step beyond 32 bits. An experiment with such
// wide steps, or whose params keep changing, has its sessions apart instead: each in a small run
// "hparams-N", with the last value of each metric as "final/[mode/]tag" at step 0. When params or
// status change, that run is replaced under the next number.
#pragma once

#include "trackd/internal/export_state.pb.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// Keeps what `state` needs of a log folder's session record. Ignores other edits.
void NoteSessionRecord(const v1::SeriesEdit& edit, internal::ExportState& state);

// Whether the edit is such a record, and is left to UpdateHParams rather than passed on.
bool IsRewrittenSessionRecord(const v1::SeriesEdit& edit, const internal::ExportState& state);

bool HasWideSteps(const v1::ReadChangesResponse& changes);
bool HasWideSteps(const v1::DescribeExperimentResponse& description);

enum class HParamsUpdate : uint8_t { kDone, kParamsAreStale, kStatusIsStale };

// Adds to `step` whatever brings the experiment's rows up to date. If records that cannot be taken
// back are stale, it says which, and the experiment must be rebuilt.
HParamsUpdate UpdateHParams(const v1::DescribeExperimentResponse& description,
                            internal::ExportStep& step);

}  // namespace trackd
