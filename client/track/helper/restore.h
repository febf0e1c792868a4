// Restoring a job's checkpoint.
#pragma once

#include <string>

#include "base/file.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"

namespace trackd {

struct RestoreTarget {
  std::string writer_id;
  // The project of the writer's experiment.
  std::string project;
  Path project_folder;
  Path working_folder;
  // If empty, each part goes back to where it was saved from.
  Path folder;
  // Whether the checkpoint belongs to this experiment. Another experiment's checkpoint goes to the
  // project's folder, and not to where it was saved from.
  bool is_own = true;
};

// Writes all parts of a checkpoint. If a file is in the way and the server has no copy of it, it is
// moved aside. Returns the path of the checkpoint's own file if it has only one, else the deepest
// folder that holds all its own files. FailedPrecondition: another job uses the place.
StatusOr<Path> RestoreCheckpoint(Remote& remote, const v1::FindCheckpointResponse& found,
                                 const RestoreTarget& target, TaskReporter& reporter);

}  // namespace trackd
