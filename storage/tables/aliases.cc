#include "storage/tables/aliases.h"

namespace trackd::db {
namespace {

// The table "m" has the columns name and checkpoint.
constexpr std::string_view kMovedCheckpoint =
    "JOIN checkpoints c ON c.id = m.checkpoint JOIN experiments e ON e.id = c.experiment "
    "WHERE (?1 = '' OR e.project = ?1)";

StatusOr<std::vector<v1::AliasMove>> SelectMoves(Transaction& tx, std::string_view rest,
                                                 SqlValues values) {
  const std::string sql =
      fmt::format("SELECT m.name, e.project, e.uid, e.name, c.uid, c.step, {}", rest);
  return tx.All(sql, values, [](Row& row) {
    v1::AliasMove move;
    move.set_alias(row.Text());
    move.set_project(row.Text());
    move.set_experiment_id(row.Text());
    move.set_experiment_name(row.Text());
    move.set_checkpoint_id(row.Text());
    move.set_step(row.Int());
    move.set_time(row.Real());
    move.set_user(row.Text());
    move.set_removed(row.Bool());
    return move;
  });
}

Status InsertMove(Transaction& tx, CheckpointId checkpoint, std::string_view name,
                  const Mover& mover, bool removed) {
  return tx.Execute(
      "INSERT INTO alias_moves (name, checkpoint, moved_at, moved_by, removed) VALUES (?1, ?2, ?3, "
      "?4, ?5)",
      {name, checkpoint, mover.time, mover.name, removed});
}

}  // namespace

Status PutAlias(Transaction& tx, const Checkpoint& checkpoint, std::string_view name,
                const Mover& mover) {
  // A repeated request is no move.
  ASSIGN_OR_RETURN(const CheckpointId holder,
                   tx.Value<CheckpointId>("SELECT checkpoint FROM aliases a JOIN experiments e ON "
                                          "e.id = a.experiment WHERE a.name = ?2 AND "
                                          "project = (SELECT project FROM experiments WHERE id = "
                                          "?1) ORDER BY given_at DESC LIMIT 1",
                                          {checkpoint.experiment, name}));
  if (holder == checkpoint.id) return OkStatus();
  RETURN_IF_ERROR(InsertMove(tx, checkpoint.id, name, mover, /*removed=*/false));
  return tx.Execute(
      "INSERT INTO aliases VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (experiment, name) DO UPDATE "
      "SET checkpoint = ?3, given_at = ?4, given_by = ?5",
      {checkpoint.experiment, name, checkpoint.id, mover.time, mover.name});
}

Status DeleteAlias(Transaction& tx, CheckpointId checkpoint, std::string_view name,
                   const Mover& mover) {
  ASSIGN_OR_RETURN(
      const bool had_it,
      tx.Value<bool>("DELETE FROM aliases WHERE checkpoint = ?1 AND name = ?2 RETURNING 1",
                     {checkpoint, name}));
  return had_it ? InsertMove(tx, checkpoint, name, mover, /*removed=*/true) : OkStatus();
}

StatusOr<std::vector<v1::AliasMove>> ListCurrentAliases(Transaction& tx, std::string_view project) {
  ASSIGN_OR_RETURN(
      std::vector<v1::AliasMove> all,
      SelectMoves(
          tx,
          fmt::format(
              "given_at, given_by, 0 FROM aliases m {} AND c.trashed_at = 0 AND e.trashed_at = 0 "
              "ORDER BY e.project, m.name, given_at DESC",
              kMovedCheckpoint),
          {project}));
  const auto earlier = std::ranges::unique(
      all, {}, [](const v1::AliasMove& move) { return std::tie(move.project(), move.alias()); });
  all.erase(earlier.begin(), earlier.end());
  return all;
}

StatusOr<std::vector<v1::AliasMove>> ListAliasMoves(Transaction& tx, std::string_view project,
                                                    std::string_view name, int limit) {
  return SelectMoves(tx,
                     fmt::format("moved_at, moved_by, m.removed FROM alias_moves m {} AND m.name = "
                                 "?2 ORDER BY moved_at DESC, m.id DESC LIMIT ?3",
                                 kMovedCheckpoint),
                     {project, name, limit});
}

}  // namespace trackd::db
