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
  Batch batch = {{SeriesId{1}, RandomColumns(dice)}, {SeriesId{3}, RandomColumns(dice)}};
  batch[SeriesId{2}] = batch[SeriesId{1}];
  batch[SeriesId{2}].values[0] = 7;
  Batch all;
  Batch one;
  ASSERT_OK(DecodeBatch(EncodeBatch(batch), std::nullopt, all));
  ASSERT_OK(DecodeBatch(EncodeBatch(batch), SeriesId{2}, one));
  for (const auto& [series, points] : batch) EXPECT_EQ(BitsOf(all[series]), BitsOf(points));
  ASSERT_EQ(one.size(), 1);
  EXPECT_EQ(BitsOf(one[SeriesId{2}]), BitsOf(batch[SeriesId{2}]));
}

constexpr SourceId kOne{1};
constexpr SourceId kTwo{2};
constexpr SourceId kThree{3};

TEST(AttemptOrder, OnlyWhatStartsAfterAnothersEndFollowsIt) {
  const AttemptOrder order({{kOne, {20, 30, "a"}}, {kTwo, {0, 10, "b"}}, {kThree, {5, 25, "c"}}});
  EXPECT_THAT(order.sources(), testing::ElementsAre(kTwo, kThree, kOne));
  EXPECT_TRUE(order.Follows(kOne, kTwo));
  EXPECT_FALSE(order.Follows(kTwo, kOne) || order.Follows(kThree, kTwo) ||
               order.Follows(kOne, kThree));
}

TEST(AttemptOrder, TiesGoByName) {
  EXPECT_TRUE(AttemptOrder({{kOne, {0, 0, "b"}}, {kTwo, {0, 0, "a"}}}).Follows(kOne, kTwo));
}

TEST(AttemptOrder, ARestartCountBeatsTheClockOnlyWithinItsLaunch) {
  const AttemptOrder order({{kOne, {0, 50, "a", "job", 3}},
                            {kTwo, {10, 60, "b", "job", 2}},
                            {kThree, {70, 80, "c", "next", 0}}});
  EXPECT_TRUE(order.Follows(kOne, kTwo));
  EXPECT_TRUE(order.Follows(kThree, kOne));
}

}  // namespace
}  // namespace trackd
