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
};

// What Experiment::LastCheckpoint returns, as JSON.
StatusOr<Param> FindLastCheckpoint(Remote& remote, const Resumer& resumer, Reporter& reporter);

}  // namespace trackd
