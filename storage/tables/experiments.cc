#include "storage/tables/experiments.h"

#include "base/text.h"

namespace trackd::db {
namespace {

std::string Select(std::string_view rest) {
  return fmt::format(
      "SELECT id, purged, uid, project, name, join_key, folder, created_at, status, "
      "renumber_steps, revision, trashed_at, series_count FROM experiments WHERE {}",
      rest);
}

Experiment Parse(Row& row) {
  Experiment experiment;
  experiment.id = row.Int();
  experiment.purged = row.Bool();
  v1::Experiment& info = experiment.info;
  info.set_id(row.Text());
  info.set_project(row.Text());
  info.set_name(row.Text());
  info.set_key(row.Text());
  info.set_export_folder(row.Text());
  info.set_created_at(row.Real());
  info.set_status(static_cast<v1::Status>(row.Int()));
  info.set_renumber_steps(row.Bool());
  info.set_revision(row.Int());
  info.set_trashed_at(row.Real());
  experiment.series_count = row.Int();
  return experiment;
}

std::string_view ConditionFor(Match match) {
  if (match == Match::kKey) return "join_key = ?2 AND join_key <> ''";
  if (match == Match::kKeyBelow)
    return "join_key > ?2 || '/' AND join_key < ?2 || '0' AND join_key <> ''";
  if (match == Match::kName) return "name = ?2";
  return "uid >= ?2 AND uid < ?2 || 'g'";
}

}  // namespace

StatusOr<StoreInfo> GetStoreInfo(Transaction& tx) {
  ASSIGN_OR_RETURN(auto info, tx.First("SELECT uid, revision FROM store", {},
                                       [](Row& row) { return StoreInfo{row.Text(), row.Int()}; }));
  if (!info) return Damaged("the database has no store id");
  return *info;
}

StatusOr<Experiment> GetExperiment(Transaction& tx, int64_t id) {
  ASSIGN_OR_RETURN(auto experiment, tx.First(Select("id = ?1"), {id}, Parse));
  if (!experiment) return NotFound("the experiment is gone");
  return *std::move(experiment);
}

StatusOr<Experiment> GetExperiment(Transaction& tx, std::string_view uid) {
  ASSIGN_OR_RETURN(auto experiment, tx.First(Select("uid = ?1"), {uid}, Parse));
  if (!experiment) return NotFound("there is no experiment with the id {}", Quoted(uid));
  return *std::move(experiment);
}

StatusOr<std::vector<Experiment>> FindExperiments(Transaction& tx, std::string_view project,
                                                  Match match, std::string_view text) {
  return tx.All(Select(fmt::format("(?1 = '' OR project = ?1) AND {} ORDER BY created_at DESC",
                                   ConditionFor(match))),
                {project, text}, Parse);
}

Status ScanExperiments(Transaction& tx, const ExperimentRange& range,
                       absl::FunctionRef<StatusOr<bool>(int64_t)> visit) {
  // Few experiments have changed lately, so those are found by revision and then sorted: "+ 0"
  // keeps the planner from walking all of them by age instead.
  const bool recent = range.changed_after > 0;
  const std::string sql = fmt::format(
      "SELECT id FROM experiments WHERE (?1 = '' OR project = ?1) AND {} AND {} "
      "ORDER BY created_at{} DESC, id DESC",
      recent ? "revision > ?2" : "(trashed_at = 0 OR id + 0 = ?2)",
      range.after.empty()
          ? "?3 = ''"
          : "(created_at, id) < (SELECT created_at, id FROM experiments WHERE uid = ?3)",
      recent ? " + 0" : "");
  return tx.Stream(sql, {range.project, recent ? range.changed_after : range.also, range.after},
                   [&](Row& row) { return visit(row.Int()); });
}

StatusOr<std::vector<Experiment>> ListUnpurgedExperiments(Transaction& tx,
                                                          std::string_view project) {
  return tx.All(Select("(?1 = '' OR project = ?1) AND purged = 0 ORDER BY id"), {project}, Parse);
}

StatusOr<bool> ProjectExists(Transaction& tx, std::string_view project) {
  ASSIGN_OR_RETURN(
      const int64_t found,
      tx.Number("SELECT 1 FROM experiments WHERE project = ?1 AND trashed_at = 0 LIMIT 1",
                {project}));
  return found != 0;
}

StatusOr<bool> IsFolderTaken(Transaction& tx, std::string_view folder) {
  ASSIGN_OR_RETURN(const int64_t found,
                   tx.Number("SELECT 1 FROM experiments WHERE folder = ?1", {folder}));
  return found != 0;
}

StatusOr<int64_t> CountNamesakes(Transaction& tx, std::string_view project, std::string_view name) {
  return tx.Number("SELECT count(*) FROM experiments WHERE project = ?1 AND name = ?2",
                   {project, name});
}

StatusOr<int64_t> InsertExperiment(Transaction& tx, const v1::Experiment& info) {
  return tx.Number(
      "INSERT INTO experiments (uid, project, name, join_key, folder, created_at, status, "
      "renumber_steps, revision) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 0) RETURNING id",
      {info.id(), info.project(), info.name(), info.key(), info.export_folder(), info.created_at(),
       info.status(), info.renumber_steps()});
}

Status SetExperimentStatus(Transaction& tx, int64_t id, v1::Status status) {
  return tx.Execute("UPDATE experiments SET status = ?2 WHERE id = ?1", {id, status});
}

Status SetExperimentCreatedAt(Transaction& tx, int64_t id, double time) {
  return tx.Execute("UPDATE experiments SET created_at = ?2 WHERE id = ?1", {id, time});
}

Status SetExperimentName(Transaction& tx, int64_t id, std::string_view name) {
  return tx.Execute("UPDATE experiments SET name = ?2 WHERE id = ?1", {id, name});
}

Status SetExperimentTrashedAt(Transaction& tx, int64_t id, double time) {
  return tx.Execute("UPDATE experiments SET trashed_at = ?2 WHERE id = ?1", {id, time});
}

Status SetSeriesCount(Transaction& tx, int64_t id, int64_t count) {
  return tx.Execute("UPDATE experiments SET series_count = ?2 WHERE id = ?1", {id, count});
}

Status TouchExperiment(Transaction& tx, int64_t id) {
  RETURN_IF_ERROR(tx.Execute("UPDATE store SET revision = revision + 1"));
  return tx.Execute(
      "UPDATE experiments SET revision = (SELECT revision FROM store), summarized = 0 WHERE id = "
      "?1",
      {id});
}

}  // namespace trackd::db
