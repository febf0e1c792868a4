// What torchrun, SLURM, MPI and other launchers say about this process. tests/client has a table of
// what each of them sets.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/status.h"
#include "client/spool/manifests.h"
#include "trackd/trackd.h"

namespace trackd {

using Environment = std::map<std::string, std::string, std::less<>>;

struct ProcessFacts {
  Environment environment;
  // Set for a process that another has forked or spawned to do work for it, as multiprocessing
  // does: the environment that it began with.
  std::optional<Environment> inherited;
  std::optional<ProcessGroup> process_group;
  std::string host;
  // As ProcessId::ToString.
  std::string parent;
};

struct Launch {
  int32_t rank = 0;
  // 0 if no launcher says.
  int32_t world_size = 0;
  // The same for the ranks that were started together. Empty if they have nothing in common.
  std::string group;
  // These two are as in OpenWriterRequest.
  IdReuse id_reuse = IdReuse::kByRetry;
  std::string launcher;
  // The SLURM job, which keeps its id when it is requeued, and how often it has been. torchrun's
  // count says nothing of the order of attempts: each machine has its own.
  std::string job;
  int64_t restart_count = 0;
  // An earlier start may have left something.
  bool may_be_restart = false;
  // The launcher is one that people also use to start trainings that have nothing to do with each
  // other.
  bool may_be_independent = false;
  // It works for another process, as in a pool of trials. Any rank is that process's.
  bool is_worker = false;
};

// InvalidArgument: a launcher's variable is not the number that it should be.
StatusOr<Launch> DetectLaunch(const ProcessFacts& facts);

}  // namespace trackd
