// What it costs to keep the summaries and the export of long curves up to date.
#include "server/core/read/lagging_sources.h"
#include "server/core/upkeep/compaction.h"
#include "storage/formats/series/summary.h"
#include "tests/server/test_store.h"

namespace trackd {
namespace {

class LongCurves : public testing::Test {
 protected:
  std::string Start(std::optional<int64_t> resumed_step = std::nullopt) {
    v1::Writer writer;
    writer.set_started_at(test_.store().Now());
    if (resumed_step) writer.set_resumed_step(*resumed_step);
    return test_.Open(writer);
  }

  // Logs random values at the steps in [from, until).
  void Log(const std::string& writer, int64_t from, int64_t until, int64_t stride = 1) {
    v1::AppendPointsRequest request;
    request.set_writer_id(writer);
    int64_t& position = positions_[writer];
    request.set_begin(position);
    request.set_alive_at(test_.store().Now());
    for (int64_t step = from; step < until; step += stride) {
      AddPoint(request, "x", ++position, step, request.alive_at(),
               static_cast<double>(dice_.Between(0, 1'000'000)));
    }
    request.set_end(position);
    Must(AppendPoints(test_.store(), request));
  }

  void End(const std::string& writer) {
    test_.End(writer, test_.store().Now());
    test_.Advance(100);
  }

  void Execute(std::string_view sql) {
    ASSERT_OK(test_.store().database().Write([&](Transaction& tx) { return tx.Execute(sql); }));
  }

  void ExpectSummaryOfCurve() {
    CurveSummary expected;
    expected.Extend(test_.Read("x", std::nullopt));
    const v1::SeriesSummary summary = test_.Describe().series(0);
    EXPECT_EQ(summary.count(), expected.count);
    EXPECT_EQ(summary.last(), expected.last);
    EXPECT_EQ(summary.min(), expected.min);
    EXPECT_EQ(summary.max(), expected.max);
  }

  TestStore test_;
  Dice dice_{1};
  std::map<std::string, int64_t> positions_;
};

TEST_F(LongCurves, AResumeReadsOnlyTheBlocksThatItTouches) {
  const std::string first = Start();
  Log(first, 0, 50'000);
  End(first);
  test_.Follow();
  // Whatever reads these blocks now fails.
  Execute("UPDATE blocks SET axis = -1 WHERE min_step < 40000");

  const std::string second = Start(49'000);
  Log(second, 49'000, 50'100);
  End(second);
  EXPECT_EQ(test_.Describe().series(0).count(), 50'100);
  EXPECT_EQ(test_.Follow(), 1100);
  ASSERT_OK(RefreshSummaries(test_.store()));
}

TEST_F(LongCurves, SummariesFromOutlinesAreThoseOfTheCurve) {
  int64_t end = 0;
  for (int attempt = 0; attempt < 12; ++attempt) {
    SCOPED_TRACE(attempt);
    const int64_t from = std::max<int64_t>(end - dice_.Between(0, 12'000), 0);
    end = from + dice_.Between(5000, 15'000);
    const std::string writer =
        Start(dice_.OneIn(2) ? std::optional(from + dice_.Between(0, 6000)) : std::nullopt);
    const std::string beside = attempt > 8 ? Start() : "";
    test_.Advance(1);
    Log(writer, from, end, dice_.Between(1, 2));
    if (dice_.OneIn(3)) Log(writer, end - 4500, end - 2000);
    if (!beside.empty()) Log(beside, from + 3000, end + 5000);
    End(writer);
    if (!beside.empty()) End(beside);
    ExpectSummaryOfCurve();
  }
  Execute("UPDATE blocks SET min_step = NULL, point_count = NULL");  // As in the first release.
  ExpectSummaryOfCurve();
}

TEST_F(LongCurves, TheFeedOfSourcesAtDifferentPacesIsInProportionToTheirPoints) {
  constexpr int64_t kRounds = 200;
  const std::vector<std::string> actors = {Start(), Start(), Start(), Start()};
  int64_t logged = 0;
  int64_t sent = 0;
  for (int64_t round = 0; round < kRounds; ++round) {
    test_.Advance(0.01);
    for (int64_t actor = 0; actor < 4; ++actor) {
      const int64_t pace = 40 * (actor + 1);
      Log(actors[actor], round * pace + actor, (round + 1) * pace, 4);
      logged += pace / 4;
    }
    sent += test_.Follow();
    // The fastest is never held back.
    ASSERT_EQ(test_.Shown("x").rbegin()->first, (round + 1) * 160 - 1);
  }
  EXPECT_LT(sent, 6 * logged);

  for (const std::string& actor : actors) test_.End(actor, test_.store().Now());
  test_.Follow();
  EXPECT_EQ(std::ssize(test_.Shown("x")), logged);
  EXPECT_TRUE(test_.Shown("x") == test_.Query("x"));
}

TEST_F(LongCurves, ASourceThatIsHeldBackShowsAfterAWhile) {
  const std::string slow = Start();
  const std::string fast = Start();
  test_.Advance(1);
  Log(slow, 1, 4, 2);
  Log(fast, 0, 2000, 2);
  test_.Follow();
  Log(slow, 5, 6);
  EXPECT_EQ(test_.Follow(), 0);
  test_.Advance(20);
  test_.Follow();
  EXPECT_TRUE(test_.Shown("x").contains(5));
}

TEST(LaggingSources, ARepairIsPaidForByNewPointsOrByWaiting) {
  const std::vector<std::pair<PendingRepair, bool>> cases = {
      {{.new_points = 1, .resent_points = 0}, true},
      {{.new_points = 1, .resent_points = 200}, true},
      {{.new_points = 1, .resent_points = 10'000}, false},
      {{.new_points = 2500, .resent_points = 10'000}, true},
      {{.new_points = 1, .resent_points = 10'000, .waited_seconds = 60}, false},
      {{.new_points = 1, .resent_points = 10'000, .waited_seconds = 200}, true},
  };
  for (size_t i = 0; i < cases.size(); ++i)
    EXPECT_EQ(IsWorthSending(cases[i].first), cases[i].second) << "case " << i;
}

}  // namespace
}  // namespace trackd
