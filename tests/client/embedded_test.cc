#include "client/track/remote/embedded.h"

#include "tests/testing.h"

namespace trackd {
namespace {

TEST(EmbeddedServer, ACallerThatMayNotStartItDoesNotWaitForIt) {
  const TemporaryFolder data = NewFolder();
  const Status status = EnsureEmbeddedServer(data.path(), EmbeddedStart::kNever).status();
  EXPECT_EQ(status.code(), StatusCode::kUnavailable) << status;
  EXPECT_FALSE(Exists(data.path() / "trackd.log"));
}

}  // namespace
}  // namespace trackd
