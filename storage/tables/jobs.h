// Queries on batch jobs: which experiment each group of processes in a job has logged to.
#pragma once

#include <string>
#include <vector>

#include "storage/database/database.h"

namespace trackd::db {

struct JobGroup {
  // The id that the processes gave, which stands for them.
  std::string uid;
  int64_t restart_count = 0;
  ExperimentId experiment = kNoExperiment;
  // Hashes, by which a group recognises its predecessor.
  std::string command;
  std::string params;
};

// `family` stands for a job, a project and a name. Oldest first.
StatusOr<std::vector<JobGroup>> ListJobGroups(Transaction& tx, std::string_view family);
Status InsertJobGroup(Transaction& tx, std::string_view family, const JobGroup& group);

}  // namespace trackd::db
