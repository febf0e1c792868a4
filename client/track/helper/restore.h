// Putting a job's checkpoint back.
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
  // Only the experiment's own checkpoint says where that is. Another's goes to the project's
  // folder.
  bool is_own = true;
};

// Writes all parts of a checkpoint. A file in the way of which the server has no copy is kept
// beside it. Returns the file that the checkpoint itself has, or the deepest folder that holds all
// of those. FailedPrecondition: another job uses the place.
StatusOr<Path> RestoreCheckpoint(Remote& remote, const v1::FindCheckpointResponse& found,
                                 const RestoreTarget& target, TaskReporter& reporter);

}  // namespace trackd
