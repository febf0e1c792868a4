// Everything that a server does, at once. Of most use under ThreadSanitizer.
#include <atomic>
#include <thread>

#include "server/api/gate.h"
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

void Train(TestStore& test, int rank) {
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
    if (step % 50 == 0) Must(StorePieces(test.store(), {&piece, 1}, "p"));
  }
  test.End(writer);
}

TEST(Concurrency, WritersReadersGcAndTheBackgroundAgree) {
  TestStore test;
  test.End(test.Open());
  const std::unique_ptr<Background> background = Must(Background::Start(test.store(), {}));
  {
    const std::jthread reader([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const v1::DescribeExperimentResponse description = test.Describe();
        for (const v1::SeriesSummary& series : description.series())
          EXPECT_EQ(series.count(), series.last_step() + 1);
        Must(ListExperiments(test.store(), {}));
        test.Follow();
      }
    });
    const std::jthread collector([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) Must(CollectGarbage(test.store(), {}));
    });
    std::vector<std::jthread> writers(kWriters);
    for (int rank = 0; rank < kWriters; ++rank)
      writers[rank] = std::jthread(Train, std::ref(test), rank);
  }
  test.Follow();
  for (int rank = 0; rank < kWriters; ++rank) {
    EXPECT_EQ(test.Read("x", rank, /*all=*/true).size(), kSteps);
    EXPECT_EQ(test.Shown("x", rank), test.Query("x", rank));
  }
}

TEST(Gate, LetsInNoMoreThanItsWidth) {
  Gate gate(2, 0);
  std::atomic<int> inside = 0;
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int call = 0; call < 200; ++call) {
        const Gate::Turn turn(gate, 0);
        EXPECT_LE(++inside, 2);
        std::this_thread::yield();
        --inside;
      }
    });
  }
}

TEST(Gate, TurnsAwayWhatIsBeyondItsCapacityUntilThereIsRoom) {
  Gate gate(2, 10);
  {
    const Gate::Turn first(gate, 6);
    EXPECT_TRUE(first.granted());
    EXPECT_FALSE(Gate::Turn(gate, 5).granted());
    EXPECT_TRUE(Gate::Turn(gate, 4).granted());
  }
  EXPECT_TRUE(Gate::Turn(gate, 10).granted());
}

}  // namespace
}  // namespace trackd
