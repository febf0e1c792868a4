#pragma once

#include <string>

#include "client/remote/remote.h"
#include "client/remote/reporter.h"
#include "client/spool/spool.h"
#include "trackd/param.h"

namespace trackd {

struct Resumer {
  RunFolder run;
  // As far as the library knows it.
  std::string experiment_id;
  int32_t rank = 0;
  bool offline = false;
  Path project_folder;
  Path working_folder;
  // If set, the files are written there; if empty, to where they were saved from.
  std::optional<Path> restore_to;
};

// Does what Experiment::LastCheckpoint and Restore do, and returns the checkpoint as JSON.
StatusOr<Param> FindLastCheckpoint(Remote& remote, const Resumer& resumer, TaskReporter& reporter);

}  // namespace trackd
