#include "storage/tables/resumptions.h"

#include "trackd/v1/model.pb.h"

namespace trackd::db {

StatusOr<std::vector<Resumption>> ListResumptions(Transaction& tx, ExperimentId experiment) {
  return tx.All(
      "SELECT writer, first_writer, checkpoint, asked_at FROM resumptions JOIN sources ON id = "
      "writer WHERE experiment = ?1 ORDER BY asked_at, writer",
      {experiment}, [](Row& row) {
        return Resumption{row.Get<SourceId>(), row.Get<SourceId>(),
                          row.Get<std::optional<CheckpointId>>(), row.Real()};
      });
}

Status InsertResumption(Transaction& tx, const Resumption& resumption) {
  return tx.Execute(
      "INSERT INTO resumptions VALUES (?1, ?2, ?3, ?4)",
      {resumption.writer, resumption.first_writer, resumption.checkpoint, resumption.asked_at});
}

StatusOr<std::vector<PathClaim>> ListPathClaims(Transaction& tx, std::string_view path_id) {
  return tx.All(
      "SELECT s.uid, checkpoint_uid FROM path_claims JOIN writers w ON w.source = writer "
      "JOIN sources s ON s.id = writer JOIN experiments e ON e.id = s.experiment "
      "WHERE path_id = ?1 AND w.status = ?2 AND trashed_at = 0",
      {path_id, v1::STATUS_RUNNING}, [](Row& row) { return PathClaim{row.Text(), row.Text()}; });
}

Status DeleteEndedPathClaims(Transaction& tx, std::string_view path_id) {
  return tx.Execute(
      "DELETE FROM path_claims WHERE path_id = ?1 AND "
      "(SELECT status FROM writers WHERE source = writer) NOT IN (?2, ?3)",
      {path_id, v1::STATUS_RUNNING, v1::STATUS_LOST});
}

Status PutPathClaim(Transaction& tx, std::string_view path_id, SourceId writer,
                    std::string_view checkpoint_uid) {
  return tx.Execute(
      "INSERT INTO path_claims VALUES (?1, ?2, ?3) "
      "ON CONFLICT (path_id, writer) DO UPDATE SET checkpoint_uid = ?3",
      {path_id, writer, checkpoint_uid});
}

}  // namespace trackd::db
