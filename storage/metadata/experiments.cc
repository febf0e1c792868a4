#include "storage/metadata/experiments.h"

#include "storage/base/text.h"

namespace trackd::db {
namespace {

std::string Select(std::string_view rest) {
  return fmt::format(
      "SELECT id, uid, project, name, join_key, folder, created_at, status, renumber_steps, "
      "revision FROM experiments WHERE {}",
      rest);
}

Experiment Parse(Row& row) {
  Experiment experiment;
  experiment.id = row.Int();
  v1::Experiment& info = experiment.info;
  info.set_id(row.Text());
  info.set_project(row.Text());
  info.set_name(row.Text());
  info.set_key(row.Text());
  info.set_folder(row.Text());
  info.set_created_at(row.Real());
  info.set_status(static_cast<v1::Status>(row.Int()));
  info.set_renumber_steps(row.Bool());
  info.set_revision(row.Int());
  return experiment;
}

std::string_view ConditionFor(Match match) {
  if (match == Match::kKey) return "join_key = ?2 AND join_key <> ''";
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
                       absl::FunctionRef<StatusOr<bool>(Experiment)> visit) {
  // Few experiments have changed lately, so those are found by revision and then sorted: "+ 0"
  // keeps the planner from walking all of them by age instead.
  const bool recent = range.changed_after > 0;
  const std::string sql = Select(fmt::format(
      "(?1 = '' OR project = ?1) AND revision{} > ?2 AND {} ORDER BY created_at{} DESC, uid DESC",
      recent ? "" : " + 0",
      range.after.empty()
          ? "?3 = ''"
          : "(created_at, uid) < (SELECT created_at, uid FROM experiments WHERE uid = ?3)",
      recent ? " + 0" : ""));
  return tx.Scan(sql, {range.project, range.changed_after, range.after},
                 [&](Row& row) { return visit(Parse(row)); });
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
      {info.id(), info.project(), info.name(), info.key(), info.folder(), info.created_at(),
       info.status(), info.renumber_steps()});
}

Status SetExperimentStatus(Transaction& tx, int64_t id, v1::Status status) {
  return tx.Execute("UPDATE experiments SET status = ?2 WHERE id = ?1", {id, status});
}

StatusOr<int64_t> TouchExperiment(Transaction& tx, int64_t id) {
  ASSIGN_OR_RETURN(const int64_t revision,
                   tx.Number("UPDATE store SET revision = revision + 1 RETURNING revision"));
  RETURN_IF_ERROR(tx.Execute("UPDATE experiments SET revision = ?2 WHERE id = ?1", {id, revision}));
  return revision;
}

Status PutParam(Transaction& tx, int64_t experiment, std::string_view name, std::string_view json,
                bool replace) {
  return tx.Execute(
      "INSERT INTO params VALUES (?1, ?2, ?3) "
      "ON CONFLICT (experiment, name) DO UPDATE SET json = ?3 WHERE ?4 = 1",
      {experiment, name, json, replace});
}

StatusOr<std::optional<std::string>> FindParam(Transaction& tx, int64_t experiment,
                                               std::string_view name) {
  return tx.First("SELECT json FROM params WHERE experiment = ?1 AND name = ?2", {experiment, name},
                  [](Row& row) { return row.Text(); });
}

Status LoadParams(Transaction& tx, Experiment& experiment) {
  return tx.Scan("SELECT name, json FROM params WHERE experiment = ?1", {experiment.id},
                 [&](Row& row) {
                   const std::string name = row.Text();
                   (*experiment.info.mutable_params())[name] = row.Text();
                   return true;
                 });
}

StatusOr<bool> InsertNotice(Transaction& tx, int64_t experiment, std::string_view topic,
                            const v1::Notice& notice) {
  ASSIGN_OR_RETURN(const int64_t id,
                   tx.Number("INSERT INTO notices (experiment, topic, message, loss) "
                             "VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING RETURNING id",
                             {experiment, topic, notice.text(), notice.loss()}));
  return id != 0;
}

StatusOr<std::vector<v1::Notice>> ListNotices(Transaction& tx, int64_t experiment) {
  return tx.All("SELECT message, loss FROM notices WHERE experiment = ?1 ORDER BY id LIMIT 1000",
                {experiment}, [](Row& row) {
                  v1::Notice notice;
                  notice.set_text(row.Text());
                  notice.set_loss(row.Bool());
                  return notice;
                });
}

}  // namespace trackd::db
