// Everything that a server does, at once. Of most use under ThreadSanitizer.
#include <atomic>
#include <thread>

#include "server/core/content/chunks.h"
#include "server/core/search/listing.h"
#include "server/core/upkeep/background.h"
#include "server/core/upkeep/check.h"
#include "server/core/upkeep/garbage.h"
#include "tests/server/test_store.h"

namespace trackd {
namespace {

constexpr int kWriters = 4;
constexpr int64_t kSteps = 200;

// Counts the rounds of a thread that runs beside the writers.
using Rounds = std::atomic<int64_t>;

// The round that is under way may have begun earlier, so this waits for the one after it too.
void AwaitWholeRound(const Rounds& rounds) {
  for (const int64_t wanted = rounds + 2; rounds < wanted;) std::this_thread::yield();
}

void Train(TestStore& test, int rank, const Rounds& reads, const Rounds& collections) {
  v1::Writer given;
  given.set_rank(rank);
  const std::string writer = test.Open(given);
  for (int64_t step = 0; step < kSteps; ++step) {
    v1::AppendPointsRequest request;
    request.set_writer_id(writer);
    request.set_begin(step);
    request.set_end(step + 1);
    AddPoint(request, "x", step + 1, step, 1, static_cast<double>(step));
    Must(AppendPoints(test.store(), request));
    const std::string_view piece = writer;
    if (step % 50 != 0) continue;
    Must(StorePieces(test.store(), {&piece, 1}, "p"));
    AwaitWholeRound(reads);
    AwaitWholeRound(collections);
  }
  test.End(writer);
}

TEST(Concurrency, WritersReadersGcAndTheBackgroundAgree) {
  TestStore test;
  test.End(test.Open());
  const std::unique_ptr<Background> background = Must(Background::Start(test.store(), {}));
  Rounds reads = 0;
  Rounds collections = 0;
  int64_t followed_live = 0;
  {
    const std::jthread reader([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++reads) {
        const v1::DescribeExperimentResponse description = test.Describe();
        for (const v1::SeriesSummary& series : description.series())
          EXPECT_EQ(series.count(), series.last_step() + 1);
        Must(ListExperiments(test.store(), {}));
        followed_live += test.Follow();
      }
    });
    const std::jthread collector([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++collections) Must(CollectGarbage(test.store(), {}));
    });
    std::vector<std::jthread> writers(kWriters);
    for (int rank = 0; rank < kWriters; ++rank)
      writers[rank] =
          std::jthread(Train, std::ref(test), rank, std::cref(reads), std::cref(collections));
  }
  EXPECT_GT(followed_live, kWriters * (kSteps - 50));
  test.Follow();
  for (int rank = 0; rank < kWriters; ++rank) {
    EXPECT_EQ(test.Read("x", rank, /*all=*/true).size(), kSteps);
    EXPECT_EQ(test.Shown("x", rank), test.Query("x", rank));
  }
}

}  // namespace
}  // namespace trackd
