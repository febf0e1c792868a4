#include <bit>

#include "base/bytes.h"
#include "base/clock.h"
#include "storage/formats/series/attempts.h"
#include "storage/formats/series/batch.h"
#include "storage/formats/series/block.h"
#include "tests/testing.h"

namespace trackd {
namespace {

// Ordinary columns, or ones of any bits.
Columns RandomColumns(Dice& dice) {
  const bool wild = dice.OneIn(2);
  Columns points;
  for (int64_t i = dice.Between(1, 300); i > 0; --i) {
    const auto any = [&] { return static_cast<int64_t>(dice.Bits()); };
    if (wild) {
      points.Add(any(), std::bit_cast<double>(any()), any(), std::bit_cast<double>(any()));
    } else {
      points.Add(-i, MicrosToSeconds(1'700'000'000'000'000 - i * 999), -i * 40,
                 dice.OneIn(9) ? -0.0 : std::bit_cast<float>(static_cast<uint32_t>(any())));
    }
  }
  return points;
}

std::string BitsOf(const Columns& points) {
  return fmt::format("{}{}{}{}", AsBytes<int64_t>(points.steps), AsBytes<double>(points.times),
                     AsBytes<int64_t>(points.positions), AsBytes<double>(points.values));
}

TEST(Block, KeepsEveryBit) {
  Dice dice(1);
  for (int round = 0; round < 200; ++round) {
    const Columns points = RandomColumns(dice);
    ASSERT_EQ(BitsOf(Must(DecodeBlock(EncodeAxis(points), EncodeValues(points)))), BitsOf(points));
  }
}

TEST(Block, ALaterVersionIsRefused) {
  Dice dice(1);
  const Columns points = RandomColumns(dice);
  std::string axis = EncodeAxis(points);
  ++axis[0];
  EXPECT_TRUE(absl::IsFailedPrecondition(DecodeBlock(axis, EncodeValues(points)).status()));
}

TEST(Batch, GivesBackAllSeriesOrOne) {
  Dice dice(1);
  Batch batch = {{1, RandomColumns(dice)}, {3, RandomColumns(dice)}};
  batch[2] = batch[1];
  batch[2].values[0] = 7;
  Batch all;
  Batch one;
  ASSERT_OK(DecodeBatch(EncodeBatch(batch), std::nullopt, all));
  ASSERT_OK(DecodeBatch(EncodeBatch(batch), 2, one));
  for (const auto& [series, points] : batch) EXPECT_EQ(BitsOf(all[series]), BitsOf(points));
  ASSERT_EQ(one.size(), 1);
  EXPECT_EQ(BitsOf(one[2]), BitsOf(batch[2]));
}

TEST(AttemptOrder, OnlyWhatStartsAfterAnothersEndFollowsIt) {
  const AttemptOrder order({{1, {20, 30, "a"}}, {2, {0, 10, "b"}}, {3, {5, 25, "c"}}});
  EXPECT_THAT(order.sources(), testing::ElementsAre(2, 3, 1));
  EXPECT_TRUE(order.Follows(1, 2));
  EXPECT_FALSE(order.Follows(2, 1) || order.Follows(3, 2) || order.Follows(1, 3));
}

TEST(AttemptOrder, TiesGoByName) {
  EXPECT_TRUE(AttemptOrder({{1, {0, 0, "b"}}, {2, {0, 0, "a"}}}).Follows(1, 2));
}

TEST(AttemptOrder, ARestartCountBeatsTheClockOnlyWithinItsLaunch) {
  const AttemptOrder order(
      {{1, {0, 50, "a", "job", 3}}, {2, {10, 60, "b", "job", 2}}, {3, {70, 80, "c", "next", 0}}});
  EXPECT_TRUE(order.Follows(1, 2));
  EXPECT_TRUE(order.Follows(3, 1));
}

}  // namespace
}  // namespace trackd
