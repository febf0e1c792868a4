// Queries on batch jobs: which experiment each group of processes in a job has logged to.
#pragma once

#include <string>
#include <vector>

#include "storage/database/database.h"

namespace trackd::db {

struct JobGroup {
  // The experiment id that the processes gave, which identifies the group.
  std::string uid;
  int64_t restart_count = 0;
  ExperimentId experiment = kNoExperiment;
  // Hashes, by which a group recognises its predecessor.
  std::string command;
  std::string params;
};

// `family` identifies a combination of a job, a project and a name. Oldest first.
StatusOr<std::vector<JobGroup>> ListJobGroups(Transaction& tx, std::string_view family);
Status InsertJobGroup(Transaction& tx, std::string_view family, const JobGroup& group);

}  // namespace trackd::db
