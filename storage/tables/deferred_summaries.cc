#include "storage/tables/deferred_summaries.h"

#include "base/bytes.h"
#include "base/crc32c.h"
#include "storage/tables/points.h"

namespace trackd::db {
namespace {

StatusOr<Streak> Parse(Row& row) {
  Streak streak{.since = row.Int()};
  std::string_view members = row.View();
  if (!RemoveCrc32c(members)) return Damaged("a list of series is damaged in the database");
  for (ByteReader reader(members); !reader.rest().empty();) {
    streak.members.push_back({reader.Get<int64_t>(),
                              static_cast<v1::Reduction>(reader.Get<uint8_t>()),
                              std::string(reader.GetSized()), std::string(reader.GetSized())});
  }
  return streak;
}

StatusOr<Batch> ReadPointsSince(Transaction& tx, int64_t source, int64_t since) {
  if (since == 0) return Batch();
  ASSIGN_OR_RETURN(PointsPage page, ReadPointsAfter(tx, source, since, INT64_MAX, SIZE_MAX));
  return std::move(page.batch);
}

}  // namespace

StatusOr<std::optional<Streak>> FindStreak(Transaction& tx, int64_t source) {
  ASSIGN_OR_RETURN(auto found, tx.First("SELECT since, members FROM streaks WHERE source = ?1",
                                        {source}, Parse));
  if (!found) return std::nullopt;
  return *std::move(found);
}

Status InsertStreak(Transaction& tx, int64_t source, const Streak& streak) {
  std::string members;
  for (const Streak::Member& member : streak.members) {
    Put(members, member.series);
    Put(members, static_cast<uint8_t>(member.reduction));
    PutSized(members, member.mode);
    PutSized(members, member.tag);
  }
  AppendCrc32c(members);
  return tx.Execute("INSERT INTO streaks VALUES (?1, ?2, ?3)",
                    {source, streak.since, Bytes{members}});
}

StatusOr<Batch> ReadStreakPoints(Transaction& tx, int64_t source) {
  ASSIGN_OR_RETURN(const int64_t since,
                   tx.Number("SELECT since FROM streaks WHERE source = ?1", {source}));
  return ReadPointsSince(tx, source, since);
}

StatusOr<bool> EndStreak(Transaction& tx, int64_t source) {
  ASSIGN_OR_RETURN(const int64_t since,
                   tx.Number("DELETE FROM streaks WHERE source = ?1 RETURNING since", {source}));
  ASSIGN_OR_RETURN(const Batch batch, ReadPointsSince(tx, source, since));
  for (const auto& [id, points] : batch) {
    ASSIGN_OR_RETURN(Series series, GetSeries(tx, id));
    series.Extend(points);
    RETURN_IF_ERROR(UpdateSeries(tx, series));
  }
  return since != 0;
}

Status EndStreaksOfRank(Transaction& tx, int64_t experiment, int32_t rank) {
  ASSIGN_OR_RETURN(
      const std::vector<int64_t> sources,
      tx.Numbers(
          "SELECT id FROM sources JOIN streaks ON source = id WHERE experiment = ?1 AND rank = ?2",
          {experiment, rank}));
  for (const int64_t source : sources) RETURN_IF_ERROR(EndStreak(tx, source).status());
  return OkStatus();
}

}  // namespace trackd::db
