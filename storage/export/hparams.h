// An experiment's rows in TensorBoard's HParams tab.
//
// A row, or "session", is a start record with the params and an end record with the status. Its
// metrics are the last scalars in the records' run and the runs below it. The records therefore go
// to the experiment's top folder, merged with any that the user's log folder has there. The tab
// keeps only the first record of each kind. So the end record is not written until the experiment
// ends, and an experiment whose records have become wrong is rebuilt.
//
// The tab fails for all runs if any metric has a "wide" step, which does not fit in 32 bits. If an
// experiment has wide steps, or its params keep changing, its sessions are kept apart instead. Each
// gets a small run "hparams-N", with the last value of each metric as "final/[mode/]tag" at step 0.
// When the params or the status change, that run is replaced by one with the next number.
#pragma once

#include "trackd/internal/export_state.pb.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// If `edit` is a session record from a log folder, saves what is needed of it in `state`.
void NoteSessionRecord(const v1::SeriesEdit& edit, internal::ExportState& state);

// Whether `edit` is such a record, and UpdateHParams writes it instead of it being passed on.
bool IsRewrittenSessionRecord(const v1::SeriesEdit& edit, const internal::ExportState& state);

bool HasWideSteps(const v1::ReadChangesResponse& changes);
bool HasWideSteps(const v1::DescribeExperimentResponse& description);

enum class HParamsUpdate : uint8_t { kDone, kParamsAreStale, kStatusIsStale };

// Adds to `step` whatever brings the experiment's rows up to date. If records that cannot be
// replaced are out of date, the result says which, and the experiment must be rebuilt.
HParamsUpdate UpdateHParams(const v1::DescribeExperimentResponse& description,
                            internal::ExportStep& step);

}  // namespace trackd
