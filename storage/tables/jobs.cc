#include "storage/tables/jobs.h"

namespace trackd::db {

StatusOr<std::vector<JobGroup>> ListJobGroups(Transaction& tx, std::string_view family) {
  return tx.All(
      "SELECT uid, restart_count, experiment, command, params FROM job_groups WHERE family = ?1 "
      "ORDER BY experiment",
      {family}, [](Row& row) {
        return JobGroup{row.Text(), row.Int(), row.Get<ExperimentId>(), row.Text(), row.Text()};
      });
}

Status InsertJobGroup(Transaction& tx, std::string_view family, const JobGroup& group) {
  return tx.Execute(
      "INSERT INTO job_groups VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
      {family, group.uid, group.restart_count, group.experiment, group.command, group.params});
}

}  // namespace trackd::db
