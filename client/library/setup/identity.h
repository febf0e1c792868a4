// Which experiment a call of init belongs to, and as which rank. The server has the last word where
// that depends on earlier launches.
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
  // From the environment or a file, and so for all trainings of a job.
  std::string job_key;
  std::string script;
  // A hash of the params.
  std::string params;
  // As CountEarlier.
  std::function<int(const std::string&)> count_earlier;
};

struct Identity {
  // Empty for a new random one.
  std::string experiment_id;
  std::string key;
  // As in OpenWriterRequest.
  std::string own_key;
  std::string job;
  int32_t rank = 0;
  int32_t world_size = 0;
  // Whether an earlier attempt may have logged to the experiment.
  bool may_resume = false;
  // Whether no lower rank may come, so that it records what a training records once.
  bool may_lead = false;
  // It is a rank of something, but cannot find the others.
  bool is_cut_off = false;
};

Identity ChooseIdentity(const InitFacts& init, const Launch& launch);

}  // namespace trackd
