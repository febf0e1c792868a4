// Whether a writer joins an experiment whose writers gave the same id.
#include "server/core/ingest/jobs.h"

#include "tests/testing.h"

namespace trackd {
namespace {

TEST(Joins, OnlyWhatMayBelongToTheSameLaunch) {
  using SameRank = EarlierUse::SameRank;
  const SameRank failed{v1::STATUS_FAILED};
  const SameRank finished{v1::STATUS_FINISHED};
  struct Case {
    const char* name;
    EarlierUse earlier;
    // By retry, by a new node, by port.
    std::array<bool, 3> joins;
  };
  const std::vector<Case> cases = {
      {"another rank is running", {}, {true, true, true}},
      {"the other ranks have just finished", {.finished = true}, {true, true, true}},
      {"it finished long ago", {.finished = true, .at_another_time = true}, {false, false, false}},
      {"it finished with another size",
       {.finished = true, .has_other_world_size = true},
       {false, false, false}},
      {"it failed long ago", {.at_another_time = true}, {true, true, false}},
      {"it runs with another size", {.has_other_world_size = true}, {true, true, false}},
      {"this rank failed", {.same_rank = failed}, {true, true, false}},
      {"this rank failed with another command",
       {.same_rank = SameRank{v1::STATUS_FAILED, false}},
       {false, false, false}},
      {"this rank finished, but not the others", {.same_rank = finished}, {false, true, false}},
      {"all ranks finished", {.finished = true, .same_rank = finished}, {false, false, false}},
  };
  for (const auto& [name, earlier, joins] : cases) {
    SCOPED_TRACE(name);
    EXPECT_EQ(Joins(v1::ID_REUSE_BY_RETRY, earlier), joins[0]);
    EXPECT_EQ(Joins(v1::ID_REUSE_BY_NEW_NODE, earlier), joins[1]);
    EXPECT_EQ(Joins(v1::ID_REUSE_BY_PORT, earlier), joins[2]);
    EXPECT_FALSE(Joins(v1::ID_REUSE_BY_LAUNCHER, earlier));
  }
}

}  // namespace
}  // namespace trackd
