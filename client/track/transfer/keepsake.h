// Importing a Keepsake repository that lies in a folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// The repository at `folder`, or in its ".keepsake", if there is one.
std::optional<Path> FindKeepsakeRepository(const Path& folder);

// Lists the files that describe the repository's experiments.
// FailedPrecondition: the repository has an unknown version.
StatusOr<std::vector<Path>> ListKeepsakeExperiments(const Path& repository);

// Imports one experiment with its params, code, packages and checkpoints. The checkpoints' metrics
// also become series. Ids keep their first 32 digits. A damaged archive is reported as a loss, and
// the rest is kept. DataLoss: the file does not describe an experiment.
StatusOr<v1::Experiment> ImportKeepsakeExperiment(Remote& remote, const Path& repository,
                                                  const Path& file, const std::string& project,
                                                  const std::string& name_prefix,
                                                  Reporter& reporter);

}  // namespace trackd
