// Decides which experiment a call of Init belongs to, and with which rank. Where that depends on
// earlier launches, the server makes the final decision.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "client/library/setup/launcher.h"

namespace trackd {

struct InitFacts {
  std::string project;
  std::string name;
  // These four are the call's arguments.
  std::string key;
  std::string id;
  std::optional<int32_t> rank;
  std::optional<int32_t> world_size;
  // A key from the environment or a file, which therefore applies to all trainings of a job.
  std::string job_key;
  std::string script;
  // A hash of the params.
  std::string params;
  // Behaves like CountEarlier in own_process.h.
  std::function<int(const std::string&)> count_earlier;
};

struct Identity {
  // If empty, a new random id is used.
  std::string experiment_id;
  std::string key;
  // As in OpenWriterRequest.
  std::string own_key;
  std::string job;
  int32_t rank = 0;
  int32_t world_size = 0;
  // Whether an earlier attempt may have logged to the experiment.
  bool may_resume = false;
  // True if no lower rank is expected. This process then records the code and the git state.
  bool may_lead = false;
  // The process is one rank of a job but cannot find the others, so it gets its own experiment.
  bool is_cut_off = false;
};

Identity ChooseIdentity(const InitFacts& init, const Launch& launch);

}  // namespace trackd
