#pragma once

#include <string>

#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"
#include "client/spool/spool.h"
#include "trackd/param.h"

namespace trackd {

struct Resumer {
  RunFolder run;
  // As far as the library knows it.
  std::string experiment_id;
  // The job has neither logged nor saved anything yet.
  bool at_start = false;
  bool offline = false;
  Path project_folder;
  Path working_folder;
  // If set, the files are written there; if empty, to where they were saved from.
  std::optional<Path> restore_to;

  // A look at the last checkpoint in the middle of a training changes nothing.
  bool resumes() const { return at_start || restore_to; }
};

struct LastCheckpoint {
  // Null if there is none.
  Param json;
  // If set, automatic steps go on after this one.
  std::optional<int64_t> last_step;
};

// Does what Experiment::LastCheckpoint and Restore do.
StatusOr<LastCheckpoint> FindLastCheckpoint(Remote& remote, const Resumer& resumer,
                                            TaskReporter& reporter);

}  // namespace trackd
