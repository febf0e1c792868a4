#include "storage/tables/log_files.h"

#include "base/text.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {
namespace {

std::string Select(std::string_view rest) {
  return fmt::format(
      "SELECT id, uid, experiment, file_key, version, rank, path, place, source, size, crc, "
      "parsed, "
      "parse_again_at, complete_size, first_complete_revision, complete_revision "
      "FROM log_files WHERE {}",
      rest);
}

LogFile Parse(Row& row) {
  return {.id = row.Int(),
          .uid = row.Text(),
          .experiment = row.Int(),
          .key = row.Text(),
          .version = row.Int(),
          .rank = row.Int32(),
          .path = row.Text(),
          .place = row.Text(),
          .source = row.MaybeInt(),
          .size = row.Int(),
          .crc = static_cast<uint32_t>(row.Int()),
          .parsed = row.Int(),
          .parse_again_at = row.Int(),
          .complete_size = row.Int(),
          .first_complete_revision = row.Int(),
          .complete_revision = row.Int()};
}

std::string SelectExtents(std::string_view condition) {
  return fmt::format(
      "SELECT end_offset, size, prefix_crc, digest, data FROM extents WHERE file = ?1 AND {} "
      "ORDER BY end_offset",
      condition);
}

Extent ParseExtent(Row& row) {
  return {row.Int(), row.Int(), static_cast<uint32_t>(row.Int()), row.Text(), row.Text()};
}

std::optional<Bytes> NullIfEmpty(std::string_view bytes) {
  return bytes.empty() ? std::nullopt : std::optional(Bytes{bytes});
}

Status CountInlineBytes(Transaction& tx, int64_t file, int64_t change) {
  return tx.Execute("UPDATE log_files SET inline_bytes = inline_bytes + ?2 WHERE id = ?1",
                    {file, change});
}

}  // namespace

Status InsertLogFile(Transaction& tx, LogFile& file) {
  ASSIGN_OR_RETURN(
      file.id,
      tx.Number("INSERT INTO log_files (uid, experiment, file_key, version, rank, path, place, "
                "source) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) RETURNING id",
                {file.uid, file.experiment, file.key, file.version, file.rank, Bytes{file.path},
                 Bytes{file.place}, file.source}));
  return OkStatus();
}

Status UpdateLogFile(Transaction& tx, const LogFile& file) {
  return tx.Execute(
      "UPDATE log_files SET size = ?2, crc = ?3, parsed = ?4, parse_again_at = ?5, "
      "complete_size = ?6, first_complete_revision = ?7, complete_revision = ?8 WHERE id = ?1",
      {file.id, file.size, file.crc, file.parsed, file.parse_again_at, file.complete_size,
       file.first_complete_revision, file.complete_revision});
}

StatusOr<LogFile> GetLogFile(Transaction& tx, std::string_view uid) {
  ASSIGN_OR_RETURN(auto file, tx.First(Select("uid = ?1"), {uid}, Parse));
  if (!file) return NotFound("there is no log file with the id {}", Quoted(uid));
  return *std::move(file);
}

StatusOr<std::vector<LogFile>> ListLogFileVersions(Transaction& tx, std::string_view key,
                                                   int limit) {
  return tx.All(Select("file_key = ?1 ORDER BY version DESC LIMIT ?2"), {key, limit}, Parse);
}

StatusOr<std::vector<LogFile>> ListLogFiles(Transaction& tx, int64_t experiment, int64_t revision) {
  return tx.All(Select("experiment = ?1 AND complete_revision > ?2 ORDER BY complete_revision"),
                {experiment, revision}, Parse);
}

StatusOr<bool> IsPlaceTaken(Transaction& tx, int64_t experiment, int32_t rank,
                            std::string_view place) {
  ASSIGN_OR_RETURN(
      const int64_t found,
      tx.Number("SELECT 1 FROM log_files WHERE experiment = ?1 AND rank = ?2 AND "
                "substr(place, 1, 500) = substr(?3, 1, 500) AND place = ?3 AND source IS NULL",
                {experiment, rank, Bytes{place}}));
  return found != 0;
}

Status InsertExtent(Transaction& tx, int64_t file, const Extent& extent) {
  RETURN_IF_ERROR(extent.data.empty()
                      ? tx.Execute("UPDATE packs SET claimed = 1 WHERE claimed = 0 AND name = "
                                   "(SELECT pack FROM chunks WHERE digest = ?1)",
                                   {Bytes{extent.digest}})
                      : CountInlineBytes(tx, file, extent.size));
  return tx.Execute("INSERT INTO extents VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                    {file, extent.end, extent.size, extent.prefix_crc, NullIfEmpty(extent.digest),
                     NullIfEmpty(extent.data)});
}

StatusOr<Extent> GetExtent(Transaction& tx, int64_t file, int64_t offset) {
  ASSIGN_OR_RETURN(auto extent, tx.First(SelectExtents("end_offset > ?2") + " LIMIT 1",
                                         {file, offset}, ParseExtent));
  if (!extent || extent->begin() > offset) return Damaged("a log file has a hole at {}", offset);
  return *std::move(extent);
}

StatusOr<std::vector<int64_t>> ListLogFilesToPack(Transaction& tx, int64_t bytes) {
  return tx.All(
      "SELECT id FROM log_files WHERE inline_bytes > 0 AND "
      "(inline_bytes >= ?1 OR (SELECT status FROM experiments WHERE id = experiment) <> ?2)",
      {bytes, v1::STATUS_RUNNING}, [](Row& row) { return row.Int(); });
}

StatusOr<std::vector<Extent>> ListInlineExtents(Transaction& tx, int64_t file, int64_t bytes) {
  std::vector<Extent> extents;
  RETURN_IF_ERROR(tx.Stream(SelectExtents("digest IS NULL"), {file}, [&](Row& row) {
    bytes -= extents.emplace_back(ParseExtent(row)).size;
    return bytes > 0;
  }));
  return extents;
}

StatusOr<bool> DeleteInlineExtents(Transaction& tx, int64_t file, int64_t begin, int64_t end) {
  ASSIGN_OR_RETURN(const int64_t found,
                   tx.Number("SELECT CAST(sum(size) AS BIGINT) FROM extents WHERE file = ?1 AND "
                             "end_offset > ?2 AND end_offset <= ?3 AND digest IS NULL",
                             {file, begin, end}));
  if (found != end - begin) return false;
  RETURN_IF_ERROR(CountInlineBytes(tx, file, begin - end));
  RETURN_IF_ERROR(
      tx.Execute("DELETE FROM extents WHERE file = ?1 AND end_offset > ?2 AND end_offset <= ?3",
                 {file, begin, end}));
  return true;
}

}  // namespace trackd::db
