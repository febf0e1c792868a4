#include "storage/metadata/points.h"

#include <algorithm>
#include <ranges>

#include "storage/series/block.h"

namespace trackd::db {
namespace {

// Blocks of this many points compress nearly as well as any longer ones.
constexpr int64_t kCompactAtDepth = 2048;
// Bounds the memory that compaction takes when a source has very many series.
constexpr int64_t kCompactAtPoints = 1 << 20;

Status InsertBlocks(Transaction& tx, int64_t source, const Batch& batch, int64_t end) {
  const Columns* previous = nullptr;
  int64_t axis = 0;
  for (const auto& [series, points] : batch) {
    if (previous == nullptr || !points.SameAxis(*previous)) {
      ASSIGN_OR_RETURN(axis, tx.Number("INSERT INTO axes (data) VALUES (?1) RETURNING id",
                                       {Bytes{EncodeAxis(points)}}));
    }
    previous = &points;
    RETURN_IF_ERROR(tx.Execute("INSERT INTO blocks VALUES (?1, ?2, ?3, ?4, ?5)",
                               {source, end, series, axis, Bytes{EncodeValues(points)}}));
  }
  return OkStatus();
}

// Turns the tail, followed by `newest`, into blocks.
Status Compact(Transaction& tx, Source& source, const Batch& newest) {
  Batch all;
  RETURN_IF_ERROR(tx.Scan("SELECT batch FROM tails WHERE source = ?1 ORDER BY end_position",
                          {source.id}, [&](Row& row) -> StatusOr<bool> {
                            RETURN_IF_ERROR(DecodeBatch(row.View(), std::nullopt, all));
                            return true;
                          }));
  source.tail_points = source.tail_depth = 0;
  if (all.empty()) return InsertBlocks(tx, source.id, newest, source.mark);
  for (const auto& [series, points] : newest) all[series].Append(points);
  RETURN_IF_ERROR(tx.Execute("DELETE FROM tails WHERE source = ?1", {source.id}));
  return InsertBlocks(tx, source.id, all, source.mark);
}

StatusOr<Columns> ParseBlock(Row& row) {
  const std::string_view axis = row.View();
  return DecodeBlock(axis, row.View());
}

}  // namespace

Status AppendPoints(Transaction& tx, Source& source, const Batch& batch, int64_t end) {
  source.mark = end;
  if (batch.empty()) return OkStatus();
  size_t depth = 0;
  for (const auto& [series, points] : batch) depth = std::max(depth, points.size());
  source.tail_depth += static_cast<int64_t>(depth);
  source.tail_points += static_cast<int64_t>(CountPoints(batch));
  if (source.tail_depth >= kCompactAtDepth || source.tail_points >= kCompactAtPoints) {
    return Compact(tx, source, batch);
  }
  return tx.Execute("INSERT INTO tails VALUES (?1, ?2, ?3)",
                    {source.id, end, Bytes{EncodeBatch(batch)}});
}

Status CompactTail(Transaction& tx, Source& source) { return Compact(tx, source, {}); }

StatusOr<PointsPage> ReadPointsAfter(Transaction& tx, int64_t source, int64_t after, int64_t until,
                                     size_t enough) {
  PointsPage page{.end = after};
  size_t count = 0;
  bool stopped = false;
  // Rows with one end position belong together, so a page stops only between such groups.
  const auto takes_row = [&](int64_t end) {
    stopped = end != page.end && (count >= enough || page.end >= until);
    if (!stopped) page.end = end;
    return !stopped;
  };
  RETURN_IF_ERROR(tx.Scan(
      "SELECT end_position, series, axes.data, blocks.data FROM blocks JOIN axes ON axes.id = axis "
      "WHERE source = ?1 AND end_position > ?2 ORDER BY end_position",
      {source, after}, [&](Row& row) -> StatusOr<bool> {
        if (!takes_row(row.Int())) return false;
        Columns& points = page.batch[row.Int()];
        ASSIGN_OR_RETURN(const Columns block, ParseBlock(row));
        points.Append(block);
        count += block.size();
        return true;
      }));
  if (!stopped) {
    RETURN_IF_ERROR(
        tx.Scan("SELECT end_position, batch FROM tails WHERE source = ?1 AND end_position > ?2 "
                "ORDER BY end_position",
                {source, after}, [&](Row& row) -> StatusOr<bool> {
                  if (!takes_row(row.Int())) return false;
                  RETURN_IF_ERROR(DecodeBatch(row.View(), std::nullopt, page.batch));
                  return true;
                }));
  }
  page.end = stopped ? std::min(page.end, until) : until;
  for (auto& [series, points] : page.batch) points.KeepPositions(after, page.end);
  std::erase_if(page.batch, [](const auto& entry) { return entry.second.empty(); });
  return page;
}

StatusOr<Columns> ReadTrack(Transaction& tx, int64_t series, int64_t source, int64_t until,
                            int64_t from_step) {
  std::vector<Columns> newest_first;
  bool wants_more = true;
  const auto take = [&](Columns piece) {
    piece.KeepPositions(INT64_MIN, until);
    wants_more = from_step == INT64_MIN ||
                 std::ranges::none_of(piece.steps, [&](int64_t step) { return step <= from_step; });
    newest_first.push_back(std::move(piece));
    return wants_more;
  };
  RETURN_IF_ERROR(tx.Scan("SELECT batch FROM tails WHERE source = ?1 ORDER BY end_position DESC",
                          {source}, [&](Row& row) -> StatusOr<bool> {
                            Batch batch;
                            RETURN_IF_ERROR(DecodeBatch(row.View(), series, batch));
                            return batch.empty() || take(std::move(batch[series]));
                          }));
  if (wants_more) {
    RETURN_IF_ERROR(
        tx.Scan("SELECT axes.data, blocks.data FROM blocks JOIN axes ON axes.id = axis "
                "WHERE series = ?1 AND source = ?2 ORDER BY end_position DESC",
                {series, source}, [&](Row& row) -> StatusOr<bool> {
                  ASSIGN_OR_RETURN(Columns block, ParseBlock(row));
                  return take(std::move(block));
                }));
  }
  Columns written;
  for (const Columns& piece : std::views::reverse(newest_first)) written.Append(piece);
  return written;
}

}  // namespace trackd::db
