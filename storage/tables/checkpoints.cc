#include "storage/tables/checkpoints.h"

#include <bit>

#include "base/bytes.h"
#include "base/text.h"
#include "storage/tables/trees.h"

namespace trackd::db {
namespace {

Status LoadParts(Transaction& tx, Checkpoint& checkpoint) {
  v1::Checkpoint& info = checkpoint.info;
  if (checkpoint.tree) {
    ASSIGN_OR_RETURN(Tree tree, GetTree(tx, *checkpoint.tree));
    *info.mutable_tree() = std::move(tree.blob);
    info.set_file_count(tree.file_count);
    info.set_size(tree.size);
  }
  if (!checkpoint.complete) {
    ASSIGN_OR_RETURN(
        const int64_t shards,
        tx.Number("SELECT count(*) FROM shards WHERE checkpoint = ?1", {checkpoint.id}));
    info.set_shards_in(static_cast<int32_t>(shards));
  }
  RETURN_IF_ERROR(tx.Scan("SELECT name FROM aliases WHERE checkpoint = ?1 ORDER BY name",
                          {checkpoint.id}, [&](Row& row) {
                            info.add_aliases(row.Text());
                            return true;
                          }));
  return tx.Scan("SELECT name, value_bits FROM checkpoint_metrics WHERE checkpoint = ?1",
                 {checkpoint.id}, [&](Row& row) {
                   const std::string name = row.Text();
                   (*info.mutable_metrics())[name] = std::bit_cast<double>(row.Int());
                   return true;
                 });
}

std::optional<Bytes> PathOf(const v1::Checkpoint& info) {
  return info.path().empty() ? std::nullopt : std::optional(Bytes{info.path()});
}

std::optional<int64_t> LoggedStepOf(const v1::Checkpoint& info) {
  return info.has_logged_step() ? std::optional(info.logged_step()) : std::nullopt;
}

Checkpoint Parse(Row& row) {
  Checkpoint checkpoint{.id = row.Int(),
                        .experiment = row.Int(),
                        .writer = row.Int(),
                        .tree = row.MaybeInt(),
                        .complete = row.Bool(),
                        .restored = row.Bool(),
                        .removed = row.Bool(),
                        .purged = row.Bool(),
                        .started_from = row.Bool()};
  v1::Checkpoint& info = checkpoint.info;
  info.set_id(row.Text());
  info.set_writer_id(row.Text());
  info.set_rank(row.Int32());
  info.set_sequence(row.Int());
  info.set_step(row.Int());
  info.set_created_at(row.Real());
  info.set_primary_metric(row.Text());
  info.set_maximize(row.Bool());
  info.set_external_uri(row.Text());
  info.set_shard_count(row.Int32());
  info.set_trashed_at(row.Real());
  info.set_saved_from(row.Text());
  info.set_path(row.Text());
  if (const std::optional<int64_t> step = row.MaybeInt()) info.set_logged_step(*step);
  if (info.shard_count() > 0) info.set_rank(0);
  return checkpoint;
}

StatusOr<std::vector<Checkpoint>> Select(Transaction& tx, std::string_view rest, SqlValues values) {
  const std::string sql = fmt::format(
      "SELECT c.id, c.experiment, writer, tree, complete, restored, removed, c.purged, "
      "EXISTS (SELECT 1 FROM experiments WHERE origin = c.id AND trashed_at = 0), c.uid, s.uid, "
      "s.rank, sequence, step, c.created_at, primary_metric, maximize, external_uri, shard_count, "
      "c.trashed_at, saved_from, path, logged_step FROM checkpoints c JOIN sources s ON s.id = "
      "writer "
      "JOIN experiments e ON e.id = c.experiment {}",
      rest);
  ASSIGN_OR_RETURN(std::vector<Checkpoint> checkpoints, tx.All(sql, values, Parse));
  for (Checkpoint& checkpoint : checkpoints) RETURN_IF_ERROR(LoadParts(tx, checkpoint));
  return checkpoints;
}

}  // namespace

Status InsertCheckpoint(Transaction& tx, Checkpoint& checkpoint) {
  const v1::Checkpoint& info = checkpoint.info;
  ASSIGN_OR_RETURN(
      checkpoint.id,
      tx.Number(
          "INSERT INTO checkpoints (uid, experiment, writer, sequence, step, created_at, "
          "primary_metric, maximize, external_uri, shard_count, complete, tree, saved_from, path, "
          "logged_step) "
          "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15) RETURNING id",
          {info.id(), checkpoint.experiment, checkpoint.writer, info.sequence(), info.step(),
           info.created_at(), info.primary_metric(), info.maximize(), info.external_uri(),
           info.shard_count(), checkpoint.complete, checkpoint.tree, Bytes{info.saved_from()},
           PathOf(info), LoggedStepOf(info)}));
  return OkStatus();
}

Status UpdateCheckpoint(Transaction& tx, const Checkpoint& checkpoint) {
  const v1::Checkpoint& info = checkpoint.info;
  return tx.Execute(
      "UPDATE checkpoints SET tree = ?2, complete = ?3, restored = ?4, primary_metric = ?5, "
      "maximize = ?6, external_uri = ?7, trashed_at = ?8, writer = ?9, sequence = ?10, "
      "created_at = ?11, removed = ?12, saved_from = ?13, path = ?14, logged_step = ?15 WHERE id = "
      "?1",
      {checkpoint.id, checkpoint.tree, checkpoint.complete, checkpoint.restored,
       info.primary_metric(), info.maximize(), info.external_uri(), info.trashed_at(),
       checkpoint.writer, info.sequence(), info.created_at(), checkpoint.removed,
       Bytes{info.saved_from()}, PathOf(info), LoggedStepOf(info)});
}

StatusOr<Checkpoint> GetCheckpoint(Transaction& tx, int64_t id) {
  ASSIGN_OR_RETURN(std::vector<Checkpoint> found, Select(tx, "WHERE c.id = ?1", {id}));
  if (found.empty()) return NotFound("the checkpoint is gone");
  return std::move(found.front());
}

StatusOr<Checkpoint> GetCheckpoint(Transaction& tx, std::string_view uid) {
  ASSIGN_OR_RETURN(std::vector<Checkpoint> found, Select(tx, "WHERE c.uid = ?1", {uid}));
  if (found.empty()) return NotFound("there is no checkpoint with the id {}", Quoted(uid));
  return std::move(found.front());
}

StatusOr<std::vector<Checkpoint>> ListCheckpoints(Transaction& tx, int64_t experiment) {
  return Select(tx,
                "WHERE c.experiment = ?1 AND c.purged = 0 AND c.trashed_at = 0 ORDER BY step, c.id",
                {experiment});
}

StatusOr<std::vector<Checkpoint>> ListUnremovedCheckpoints(Transaction& tx, int64_t experiment) {
  return Select(tx, "WHERE c.experiment = ?1 AND c.purged = 0 AND removed = 0 ORDER BY step, c.id",
                {experiment});
}

StatusOr<std::vector<Checkpoint>> ListIncompleteCheckpoints(Transaction& tx, int64_t experiment,
                                                            int64_t step) {
  return Select(
      tx, "WHERE c.experiment = ?1 AND c.purged = 0 AND step = ?2 AND complete = 0 ORDER BY c.id",
      {experiment, step});
}

StatusOr<std::vector<Checkpoint>> FindCheckpointsByIdPrefix(Transaction& tx,
                                                            std::string_view project,
                                                            std::string_view prefix) {
  return Select(tx,
                "WHERE c.uid >= ?2 AND c.uid < ?2 || 'g' AND (?1 = '' OR project = ?1) AND "
                "c.trashed_at = 0 AND e.trashed_at = 0 LIMIT 100",
                {project, prefix});
}

StatusOr<std::vector<Checkpoint>> FindCheckpointsByAlias(Transaction& tx, std::string_view project,
                                                         std::string_view alias) {
  return Select(
      tx,
      "JOIN aliases a ON a.checkpoint = c.id WHERE a.name = ?2 AND (?1 = '' OR project = ?1) AND "
      "c.trashed_at = 0 AND e.trashed_at = 0 AND complete = 1 ORDER BY given_at DESC LIMIT 100",
      {project, alias});
}

StatusOr<std::vector<std::string>> ListProjectsWithAlias(Transaction& tx, std::string_view project,
                                                         std::string_view alias) {
  return tx.All(
      "SELECT DISTINCT project FROM aliases a JOIN checkpoints c ON c.id = a.checkpoint JOIN "
      "experiments e ON e.id = c.experiment WHERE a.name = ?2 AND (?1 = '' OR project = ?1) AND "
      "c.trashed_at = 0 AND e.trashed_at = 0",
      {project, alias}, [](Row& row) { return row.Text(); });
}

StatusOr<std::vector<Checkpoint>> ListTrashedCheckpoints(Transaction& tx,
                                                         std::string_view project) {
  return Select(
      tx, "WHERE c.trashed_at > 0 AND c.purged = 0 AND (?1 = '' OR project = ?1) ORDER BY c.id",
      {project});
}

Status PutCheckpointMetric(Transaction& tx, int64_t checkpoint, std::string_view name, double value,
                           bool replace) {
  return tx.Execute(
      "INSERT INTO checkpoint_metrics VALUES (?1, ?2, ?3) "
      "ON CONFLICT (checkpoint, name) DO UPDATE SET value_bits = ?3 WHERE ?4 = 1",
      {checkpoint, name, std::bit_cast<int64_t>(value), replace});
}

Status PutAlias(Transaction& tx, const Checkpoint& checkpoint, std::string_view name, double now) {
  return tx.Execute(
      "INSERT INTO aliases VALUES (?1, ?2, ?3, ?4) "
      "ON CONFLICT (experiment, name) DO UPDATE SET checkpoint = ?3, given_at = ?4",
      {checkpoint.experiment, name, checkpoint.id, now});
}

Status DeleteAlias(Transaction& tx, int64_t checkpoint, std::string_view name) {
  return tx.Execute("DELETE FROM aliases WHERE checkpoint = ?1 AND name = ?2", {checkpoint, name});
}

Status InsertShard(Transaction& tx, const Shard& shard) {
  std::string aliases;
  for (const std::string& alias : shard.aliases) PutSized(aliases, alias);
  return tx.Execute(
      "INSERT INTO shards VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
      {shard.uid, shard.checkpoint, shard.writer, shard.created_at, shard.tree, Bytes{aliases}});
}

StatusOr<int64_t> FindShard(Transaction& tx, std::string_view uid) {
  return tx.Number("SELECT checkpoint FROM shards WHERE uid = ?1", {uid});
}

StatusOr<std::vector<Shard>> ListShards(Transaction& tx, int64_t checkpoint) {
  return tx.All(
      "SELECT uid, checkpoint, writer, created_at, tree, aliases FROM shards WHERE checkpoint = ?1 "
      "ORDER BY uid",
      {checkpoint}, [](Row& row) {
        Shard shard{row.Text(), row.Int(), row.Int(), row.Real(), row.MaybeInt()};
        for (ByteReader reader(row.View()); !reader.rest().empty();)
          shard.aliases.emplace_back(reader.GetSized());
        return shard;
      });
}

Status ReleaseShardTrees(Transaction& tx, int64_t checkpoint) {
  return tx.Execute("UPDATE shards SET tree = NULL WHERE checkpoint = ?1", {checkpoint});
}

}  // namespace trackd::db
