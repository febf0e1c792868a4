#pragma once

#include "base/file.h"
#include "trackd/internal/export_state.pb.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Embeddings are values of a series, but TensorBoard's projector reads them from files that a
// config names. This code writes those files. FilePublisher writes the configs, from the export's
// state.

// Applies the edits of embeddings in `changes` to the files and to step.state, and makes the step
// remove the files of superseded embeddings. Returns whether there were any such edits. Idempotent.
StatusOr<bool> UpdateEmbeddings(const v1::ReadChangesResponse& changes,
                                const Path& experiment_folder, internal::ExportStep& step);

}  // namespace trackd
