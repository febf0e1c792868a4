#include "storage/metadata/checkpoints.h"

#include <bit>

namespace trackd::db {
namespace {

Status LoadMetrics(Transaction& tx, int64_t id, v1::Checkpoint& checkpoint) {
  return tx.Scan("SELECT name, value_bits FROM checkpoint_metrics WHERE checkpoint = ?1", {id},
                 [&](Row& row) {
                   const std::string name = row.Text();
                   (*checkpoint.mutable_metrics())[name] = std::bit_cast<double>(row.Int());
                   return true;
                 });
}

}  // namespace

StatusOr<bool> HasCheckpoint(Transaction& tx, std::string_view uid) {
  ASSIGN_OR_RETURN(const int64_t found,
                   tx.Number("SELECT 1 FROM checkpoints WHERE uid = ?1", {uid}));
  return found != 0;
}

Status InsertCheckpoint(Transaction& tx, int64_t writer, const v1::Checkpoint& checkpoint) {
  ASSIGN_OR_RETURN(
      const int64_t id,
      tx.Number(
          "INSERT INTO checkpoints (uid, writer, sequence, step, created_at, primary_metric, "
          "maximize, file_count, size, tree) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) "
          "ON CONFLICT DO NOTHING RETURNING id",
          {checkpoint.id(), writer, checkpoint.sequence(), checkpoint.step(),
           checkpoint.created_at(), checkpoint.primary_metric(), checkpoint.maximize(),
           checkpoint.file_count(), checkpoint.size(),
           Bytes{checkpoint.tree().SerializeAsString()}}));
  if (id == 0) return OkStatus();
  for (const auto& [name, value] : checkpoint.metrics()) {
    RETURN_IF_ERROR(tx.Execute("INSERT INTO checkpoint_metrics VALUES (?1, ?2, ?3)",
                               {id, name, std::bit_cast<int64_t>(value)}));
  }
  return OkStatus();
}

StatusOr<std::vector<v1::Checkpoint>> ListCheckpoints(Transaction& tx, int64_t experiment) {
  std::vector<v1::Checkpoint> checkpoints;
  RETURN_IF_ERROR(tx.Scan(
      "SELECT c.id, c.uid, s.uid, s.rank, sequence, step, created_at, primary_metric, maximize, "
      "file_count, size, tree FROM checkpoints c JOIN sources s ON s.id = writer "
      "WHERE s.experiment = ?1",
      {experiment}, [&](Row& row) -> StatusOr<bool> {
        v1::Checkpoint& checkpoint = checkpoints.emplace_back();
        RETURN_IF_ERROR(LoadMetrics(tx, row.Int(), checkpoint));
        checkpoint.set_id(row.Text());
        checkpoint.set_writer_id(row.Text());
        checkpoint.set_rank(row.Int32());
        checkpoint.set_sequence(row.Int());
        checkpoint.set_step(row.Int());
        checkpoint.set_created_at(row.Real());
        checkpoint.set_primary_metric(row.Text());
        checkpoint.set_maximize(row.Bool());
        checkpoint.set_file_count(row.Int());
        checkpoint.set_size(row.Int());
        if (checkpoint.mutable_tree()->ParseFromString(row.Text())) return true;
        return Damaged("checkpoint {} is damaged in the database", checkpoint.id());
      }));
  return checkpoints;
}

}  // namespace trackd::db
