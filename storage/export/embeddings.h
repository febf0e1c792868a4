#pragma once

#include "base/file.h"
#include "trackd/internal/export_state.pb.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Embeddings are values of a series, but TensorBoard's projector reads them from files that a
// config names. This writes the files; FilePublisher writes the configs, from the state.

// Applies the edits of embeddings among `changes` to the files and to step.state, and has the step
// remove the files of those that are superseded. Returns whether there were any such edits.
// Repeating it does no harm.
StatusOr<bool> UpdateEmbeddings(const v1::ReadChangesResponse& changes,
                                const Path& experiment_folder, internal::ExportStep& step);

}  // namespace trackd
