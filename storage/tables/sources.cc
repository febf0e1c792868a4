#include "storage/tables/sources.h"

#include "base/text.h"

namespace trackd::db {
namespace {

constexpr std::string_view kSourceColumns =
    "id, uid, experiment, rank, from_file, attempt, launch, restart_count, started_at, "
    "alive_until, clock_offset, mark, tail_points, tail_depth, newest_step, owner, "
    "resumed_step, distinct_steps";

std::string SelectSources(std::string_view condition) {
  return fmt::format("SELECT {} FROM sources WHERE {}", kSourceColumns, condition);
}

std::string SelectWriters(std::string_view condition) {
  return fmt::format(
      "SELECT {}, world_size, host, pid, user_name, logs_folder_id, status, reason, heard_at, "
      "last_step, command, token_name, runs_elsewhere, "
      "(SELECT trashed_at FROM experiments e WHERE e.id = experiment) "
      "FROM sources JOIN writers ON source = id WHERE {}",
      kSourceColumns, condition);
}

Source ParseSource(Row& row) {
  return {.id = row.Int(),
          .uid = row.Text(),
          .experiment = row.Int(),
          .rank = row.Int32(),
          .from_file = row.Bool(),
          .attempt = row.Text(),
          .launch = row.Text(),
          .restart_count = row.Int(),
          .started_at = row.Real(),
          .alive_until = row.Real(),
          .clock_offset = row.Real(),
          .mark = row.Int(),
          .tail_points = row.Int(),
          .tail_depth = row.Int(),
          .newest_step = row.Int(),
          .owner = row.Text(),
          .resumed_step = row.MaybeInt(),
          .distinct_steps = row.Int32()};
}

Writer ParseWriter(Row& row) {
  return {.source = ParseSource(row),
          .world_size = row.Int32(),
          .host = row.Text(),
          .pid = row.Int(),
          .user = row.Text(),
          .logs_folder_id = row.Text(),
          .status = static_cast<v1::Status>(row.Int()),
          .reason = row.Text(),
          .heard_at = row.Real(),
          .last_step = row.MaybeInt(),
          .command = row.Text(),
          .token_name = row.Text(),
          .runs_elsewhere = row.Bool(),
          .experiment_trashed_at = row.Real()};
}

}  // namespace

Status InsertSource(Transaction& tx, Source& source) {
  ASSIGN_OR_RETURN(
      source.id,
      tx.Number(
          "INSERT INTO sources (uid, experiment, rank, from_file, attempt, launch, "
          "restart_count, started_at, alive_until, clock_offset, mark, tail_points, "
          "tail_depth, owner, resumed_step, distinct_steps) "
          "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, 0, 0, 0, ?11, ?12, 0) RETURNING id",
          {source.uid, source.experiment, source.rank, source.from_file, source.attempt,
           source.launch, source.restart_count, source.started_at, source.alive_until,
           source.clock_offset, source.owner, source.resumed_step}));
  return OkStatus();
}

Status UpdateSource(Transaction& tx, const Source& source) {
  return tx.Execute(
      "UPDATE sources SET started_at = ?2, alive_until = ?3, mark = ?4, tail_points = ?5, "
      "tail_depth = ?6, newest_step = ?7, resumed_step = ?8, distinct_steps = ?9 WHERE id = ?1",
      {source.id, source.started_at, source.alive_until, source.mark, source.tail_points,
       source.tail_depth, source.newest_step, source.resumed_step, source.distinct_steps});
}

StatusOr<Source> GetSource(Transaction& tx, int64_t id) {
  ASSIGN_OR_RETURN(auto source, tx.First(SelectSources("id = ?1"), {id}, ParseSource));
  if (!source) return NotFound("the source is gone");
  return *std::move(source);
}

StatusOr<std::vector<Source>> ListSources(Transaction& tx, int64_t experiment) {
  return tx.All(SelectSources("experiment = ?1 ORDER BY id"), {experiment}, ParseSource);
}

StatusOr<bool> HasOtherSource(Transaction& tx, const Source& source) {
  ASSIGN_OR_RETURN(const int64_t found,
                   tx.Number("SELECT 1 FROM sources WHERE experiment = ?1 AND rank = ?2 AND "
                             "from_file = ?3 AND id <> ?4 LIMIT 1",
                             {source.experiment, source.rank, source.from_file, source.id}));
  return found != 0;
}

StatusOr<std::vector<int64_t>> ListSourcesWithTail(Transaction& tx, bool even_running) {
  return tx.Numbers(
      "SELECT id FROM sources WHERE tail_points > 0 AND "
      "(?1 = 1 OR (SELECT status FROM experiments WHERE id = experiment) <> ?2)",
      {even_running, v1::STATUS_RUNNING});
}

Status InsertWriter(Transaction& tx, Writer& writer) {
  RETURN_IF_ERROR(InsertSource(tx, writer.source));
  return tx.Execute(
      "INSERT INTO writers VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, 0, ?12, ?13)",
      {writer.source.id, writer.world_size, writer.host, writer.pid, writer.user,
       writer.logs_folder_id, writer.status, writer.reason, writer.heard_at, writer.last_step,
       writer.command, writer.token_name, writer.runs_elsewhere});
}

Status UpdateWriter(Transaction& tx, const Writer& writer) {
  RETURN_IF_ERROR(UpdateSource(tx, writer.source));
  return tx.Execute(
      "UPDATE writers SET status = ?2, reason = ?3, heard_at = ?4, last_step = ?5, "
      "runs_elsewhere = ?6 WHERE source = ?1",
      {writer.source.id, writer.status, writer.reason, writer.heard_at, writer.last_step,
       writer.runs_elsewhere});
}

StatusOr<bool> TakeEdit(Transaction& tx, int64_t writer, int64_t sequence) {
  ASSIGN_OR_RETURN(
      const int64_t taken,
      tx.Number(
          "UPDATE writers SET last_edit = ?2 WHERE source = ?1 AND last_edit < ?2 RETURNING 1",
          {writer, sequence}));
  return taken != 0;
}

StatusOr<Writer> GetWriter(Transaction& tx, std::string_view uid) {
  ASSIGN_OR_RETURN(auto writer, tx.First(SelectWriters("uid = ?1"), {uid}, ParseWriter));
  if (!writer) return NotFound("there is no writer {}; open it first", Quoted(uid));
  if (writer->experiment_trashed_at == 0) return *std::move(writer);
  ASSIGN_OR_RETURN(const int64_t purged, tx.Number("SELECT purged FROM experiments WHERE id = ?1",
                                                   {writer->source.experiment}));
  if (purged != 0) return Deleted("the experiment was deleted with `track rm` and `track gc`");
  return *std::move(writer);
}

StatusOr<std::vector<Writer>> ListWriters(Transaction& tx, int64_t experiment) {
  return tx.All(SelectWriters("experiment = ?1 ORDER BY id"), {experiment}, ParseWriter);
}

StatusOr<int64_t> GetLowestRank(Transaction& tx, int64_t experiment) {
  return tx.Number("SELECT min(rank) FROM sources WHERE experiment = ?1", {experiment});
}

StatusOr<int64_t> CountRunningWriters(Transaction& tx) {
  return tx.Number("SELECT count(*) FROM writers WHERE status = ?1", {v1::STATUS_RUNNING});
}

StatusOr<std::vector<int64_t>> ListExperimentsWithSilentWriter(Transaction& tx, double time) {
  return tx.Numbers(
      "SELECT DISTINCT experiment FROM writers JOIN sources ON id = source "
      "WHERE status = ?1 AND heard_at < ?2 AND runs_elsewhere = 0",
      {v1::STATUS_RUNNING, time});
}

}  // namespace trackd::db
