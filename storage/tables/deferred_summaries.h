// Queries on streaks. Most of a live job's appends add a few points to the same curves as the one
// before. While that lasts, the points are only added to the tail: the rows of their series are
// neither read nor written, and lack them until the streak ends.
#pragma once

#include "storage/database/database.h"
#include "storage/tables/series.h"
#include "storage/formats/series/batch.h"

namespace trackd::db {

// No series of a streak is stale, and the last source of each is the streak's.
struct Streak {
  struct Member {
    int64_t series = 0;
    v1::Reduction reduction = v1::REDUCTION_NONE;
    std::string mode;
    std::string tag;
  };

  // The source's points after this position are the streak's.
  int64_t since = 0;
  std::vector<Member> members;
};

StatusOr<std::optional<Streak>> FindStreak(Transaction& tx, int64_t source);
// The source must have none.
Status InsertStreak(Transaction& tx, int64_t source, const Streak& streak);

// What the rows of its series lack. Empty if the source has no streak.
StatusOr<Batch> ReadStreakPoints(Transaction& tx, int64_t source);

// Brings those rows up to date. Call it before changing one. False if the source has no streak.
StatusOr<bool> EndStreak(Transaction& tx, int64_t source);
Status EndStreaksOfRank(Transaction& tx, int64_t experiment, int32_t rank);

}  // namespace trackd::db
