#include "storage/tables/series.h"

#include <bit>

namespace trackd::db {
namespace {

std::string Select(std::string_view rest) {
  return fmt::format(
      "SELECT id, experiment, rank, mode, tag, scalar, shadowed, reduction, written, start_overs, "
      "stale, last_source, visible, last_step, last_bits, min_bits, max_bits, metadata, kind "
      "FROM series WHERE {}",
      rest);
}

Series Parse(Row& row) {
  return {
      .id = row.Int(),
      .experiment = row.Int(),
      .name = {.rank = row.Int32(), .mode = row.Text(), .tag = row.Text(), .scalar = row.Bool()},
      .shadowed = row.Bool(),
      .reduction = static_cast<v1::Reduction>(row.Int()),
      .written = row.Int(),
      .start_overs = row.Int(),
      .stale = row.Bool(),
      .last_source = row.Int(),
      .summary = {.count = row.Int(),
                  .last_step = row.Int(),
                  .last = std::bit_cast<double>(row.Int()),
                  .min = std::bit_cast<double>(row.Int()),
                  .max = std::bit_cast<double>(row.Int())},
      .metadata = row.Text(),
      .kind = static_cast<v1::ValueKind>(row.Int())};
}

Track ParseTrack(Row& row) { return {row.Int(), row.Int(), row.Int(), row.Int(), row.MaybeInt()}; }

}  // namespace

StatusOr<std::optional<Series>> FindSeries(Transaction& tx, int64_t experiment,
                                           const SeriesName& name) {
  static const std::string kSql =
      Select("experiment = ?1 AND mode = ?2 AND tag = ?3 AND rank = ?4 AND scalar = ?5");
  return tx.First(kSql, {experiment, name.mode, name.tag, name.rank, name.scalar}, Parse);
}

StatusOr<Series> GetSeries(Transaction& tx, int64_t id) {
  static const std::string kSql = Select("id = ?1");
  ASSIGN_OR_RETURN(auto series, tx.First(kSql, {id}, Parse));
  if (!series) return NotFound("the series is gone");
  return *std::move(series);
}

StatusOr<std::vector<Series>> ListSeries(Transaction& tx, int64_t experiment) {
  return tx.All(Select("experiment = ?1 ORDER BY rank, mode, tag"), {experiment}, Parse);
}

StatusOr<std::vector<Series>> ListLowestRankSeries(Transaction& tx, int64_t experiment,
                                                   std::optional<std::string_view> tag) {
  // Not a join, for which PostgreSQL compares all pairs until it has statistics.
  static const std::string kSql = Select(
      "experiment = ?1 AND scalar = 1 AND (tag = ?2 OR ?2 IS NULL) AND rank = "
      "(SELECT min(rank) FROM series same WHERE experiment = ?1 AND mode = series.mode AND "
      "tag = series.tag AND scalar = 1) ORDER BY mode, tag");
  return tx.All(kSql, {experiment, tag}, Parse);
}

StatusOr<std::vector<Series>> ListSeriesWithHiddenPoints(Transaction& tx, int64_t experiment,
                                                         int32_t rank) {
  return tx.All(Select("experiment = ?1 AND rank = ?2 AND scalar = 1 AND (stale = 1 OR visible < "
                       "written) ORDER BY id"),
                {experiment, rank}, Parse);
}

StatusOr<std::vector<Series>> ListSeriesAcrossRanks(Transaction& tx, int64_t experiment,
                                                    std::string_view mode, std::string_view tag) {
  return tx.All(Select("experiment = ?1 AND mode = ?2 AND tag = ?3 AND scalar = 1 ORDER BY rank"),
                {experiment, mode, tag}, Parse);
}

StatusOr<std::vector<ReducedTag>> ListReducedTags(Transaction& tx, int64_t experiment) {
  return tx.All(
      "SELECT DISTINCT mode, tag FROM series WHERE experiment = ?1 AND reduction <> 0 "
      "ORDER BY mode, tag",
      {experiment}, [](Row& row) { return ReducedTag{row.Text(), row.Text()}; });
}

Status InsertSeries(Transaction& tx, Series& series) {
  const SeriesName& name = series.name;
  ASSIGN_OR_RETURN(series.id,
                   tx.Number("INSERT INTO series (experiment, rank, mode, tag, scalar, shadowed, "
                             "metadata, kind) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) RETURNING id",
                             {series.experiment, name.rank, name.mode, name.tag, name.scalar,
                              series.shadowed, Bytes{series.metadata}, series.kind}));
  return OkStatus();
}

Status UpdateSeries(Transaction& tx, const Series& series) {
  const CurveSummary& summary = series.summary;
  return tx.Execute(
      "UPDATE series SET reduction = ?2, written = ?3, start_overs = ?4, stale = ?5, "
      "last_source = ?6, visible = ?7, last_step = ?8, last_bits = ?9, min_bits = ?10, "
      "max_bits = ?11 WHERE id = ?1",
      {series.id, series.reduction, series.written, series.start_overs, series.stale,
       series.last_source, summary.count, summary.last_step, std::bit_cast<int64_t>(summary.last),
       std::bit_cast<int64_t>(summary.min), std::bit_cast<int64_t>(summary.max)});
}

StatusOr<std::vector<int64_t>> ListStaleSeries(Transaction& tx) {
  return tx.All("SELECT id FROM series WHERE stale = 1 AND scalar = 1", {},
                [](Row& row) { return row.Int(); });
}

Status MarkSharedSeriesStale(Transaction& tx, int64_t experiment, int32_t rank) {
  RETURN_IF_ERROR(tx.Execute("UPDATE experiments SET reorderings = reorderings + 1 WHERE id = ?1",
                             {experiment}));
  return tx.Execute(
      "UPDATE series SET stale = 1 WHERE experiment = ?1 AND rank = ?2 AND "
      "(SELECT count(*) FROM tracks WHERE tracks.series = series.id) > 1",
      {experiment, rank});
}

StatusOr<int64_t> CountReorderings(Transaction& tx, int64_t experiment) {
  return tx.Number("SELECT reorderings FROM experiments WHERE id = ?1", {experiment});
}

StatusOr<std::optional<Track>> FindTrack(Transaction& tx, int64_t series, int64_t source) {
  return tx.First("SELECT * FROM tracks WHERE series = ?1 AND source = ?2", {series, source},
                  ParseTrack);
}

StatusOr<std::vector<Track>> ListTracksOfSeries(Transaction& tx, int64_t series) {
  return tx.All("SELECT * FROM tracks WHERE series = ?1 ORDER BY source", {series}, ParseTrack);
}

StatusOr<std::vector<Track>> ListTracksOfSource(Transaction& tx, int64_t experiment,
                                                int64_t source) {
  return tx.All(
      "SELECT * FROM tracks WHERE source = ?2 AND "
      "series IN (SELECT id FROM series WHERE experiment = ?1)",
      {experiment, source}, ParseTrack);
}

Status PutTrack(Transaction& tx, const Track& track) {
  return tx.Execute(
      "INSERT INTO tracks VALUES (?1, ?2, ?3, ?4, ?5) "
      "ON CONFLICT (series, source) DO UPDATE SET min_step = ?4, min_new_step = ?5",
      {track.series, track.source, track.first_position, track.min_step, track.min_new_step});
}

}  // namespace trackd::db
