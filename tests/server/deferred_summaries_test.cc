#include "storage/tables/deferred_summaries.h"

#include "server/core/series/series_writer.h"
#include "server/core/upkeep/compaction.h"
#include "tests/server/test_store.h"

namespace trackd {
namespace {

struct Logger {
  std::string id;
  int64_t position = 0;
  int64_t step = 0;
};

void Log(TestStore& test, Logger& logger, std::initializer_list<const char*> tags, Dice& dice) {
  v1::AppendPointsRequest request;
  request.set_writer_id(logger.id);
  request.set_begin(logger.position);
  request.set_end(++logger.position);
  request.set_alive_at(test.store().Now());
  ++logger.step;
  for (const char* tag : tags)
    AddPoint(request, tag, logger.position, logger.step, test.store().Now(),
             static_cast<double>(dice.Between(-999, 999)));
  Must(AppendPoints(test.store(), request));
}

void ExpectSummariesAndFeedToFit(TestStore& test) {
  test.Follow();
  const v1::DescribeExperimentResponse description = test.Describe();
  for (const v1::SeriesSummary& told : description.series()) {
    CurveSummary actual;
    actual.Extend(test.Read(told.tag(), 0));
    ASSERT_EQ(std::tuple(told.count(), told.last_step(), told.last(), told.min(), told.max()),
              std::tuple(actual.count, actual.last_step, actual.last, actual.min, actual.max));
    ASSERT_EQ(test.Shown(told.tag()), test.Query(told.tag()));
  }
}

TEST(DeferredSummaries, SummariesAndTheFeedFitTheCurvesWhateverBreaksIt) {
  Dice dice(5);
  TestStore test;
  Logger trainer{test.Open()};
  Logger previous = trainer;
  int deferred = 0;
  for (int round = 0; round < 900 && !HasFatalFailure(); ++round) {
    test.Advance(1);
    const int64_t event = dice.Between(0, round < 200 ? 0 : 60);
    if (event == 1) Log(test, trainer, {"a", "eval"}, dice);
    if (event == 2) trainer.step -= dice.Between(1, 5);
    if (event == 3) {
      ASSERT_OK(Compact(test.store(), CompactionScope::kEverything));
    }
    if (event == 4 && previous.id != trainer.id) test.End(previous.id);
    if (event == 5)
      previous =
          std::exchange(trainer, {.id = test.Open(), .step = trainer.step - dice.Between(0, 3)});
    if (event == 6 && previous.id != trainer.id) Log(test, previous, {"b"}, dice);
    if (event > 40) {
      ASSERT_OK(RefreshSummaries(test.store()));
    }
    Log(test, trainer, {"a", "b"}, dice);
    if (dice.OneIn(3)) ExpectSummariesAndFeedToFit(test);
    deferred += static_cast<int>(Must(test.store().database().ReadValue([&](Transaction& tx) {
                                   return tx.Value(
                                       "SELECT count(*) FROM deferred_summaries JOIN sources ON id "
                                       "= source WHERE acknowledged_position > since");
                                 })) > 0);
  }
  EXPECT_GT(deferred, 450);
}

TEST(Series, BeyondTheLimitOnlyNewTagsAreRefused) {
  TestStore test;
  Dice dice(1);
  Logger logger{test.Open()};
  ASSERT_OK(test.store().database().Write([](Transaction& tx) {
    return tx.Execute("UPDATE experiments SET series_count = ?1", {kMaxSeries - 1});
  }));
  Log(test, logger, {"a", "b"}, dice);
  Log(test, logger, {"c", "a"}, dice);
  const v1::DescribeExperimentResponse description = test.Describe();
  ASSERT_EQ(description.series_size(), 1);
  EXPECT_EQ(description.series(0).count(), 2);
  ASSERT_EQ(description.notices_size(), 1);
  EXPECT_THAT(description.notices(0).text(), testing::HasSubstr("1000000 series"));
}

}  // namespace
}  // namespace trackd
