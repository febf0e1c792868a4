#include "client/track/remote/embedded.h"

#include <sys/resource.h>

#include <thread>

#include "tests/testing.h"

namespace trackd {
namespace {

TEST(EmbeddedServer, AThreadOfLowPriorityNeitherStartsItNorWaitsForIt) {
  constexpr int kLowestPriority = 19;
  if (getpriority(PRIO_PROCESS, 0) == kLowestPriority) GTEST_SKIP() << "no priority is lower";
  const TemporaryFolder data = NewFolder();
  Status status;
  std::thread([&] {
    ASSERT_EQ(setpriority(PRIO_PROCESS, 0, kLowestPriority), 0);
    status = EnsureEmbeddedServer(data.path()).status();
  }).join();
  EXPECT_EQ(status.code(), StatusCode::kUnavailable) << status;
  EXPECT_FALSE(Exists(data.path() / "trackd.log"));
}

}  // namespace
}  // namespace trackd
