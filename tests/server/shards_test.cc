// When the shards that ranks save make up a checkpoint.
#include "tests/server/test_store.h"

namespace trackd {
namespace {

struct SavedShard {
  int rank;
  int64_t step;
  int restarts = 0;
  int shard_count = 2;
};

struct ShardsCase {
  const char* name;
  std::vector<SavedShard> shards;
  std::vector<int64_t> complete_steps;
  int incomplete;
};

void SaveShards(TestStore& test, const std::vector<SavedShard>& shards) {
  std::map<std::pair<int, int>, std::string> writers;
  for (const auto& [rank, step, restarts, shard_count] : shards) {
    std::string& writer = writers[{rank, restarts}];
    if (writer.empty()) {
      test.Advance(1);
      v1::Writer given;
      given.set_rank(rank);
      given.set_launch("one launch");
      given.set_restart_count(restarts);
      given.set_started_at(test.store().Now());
      writer = test.Open(given);
    }
    v1::Checkpoint shard;
    shard.set_step(step);
    shard.set_shard_count(shard_count);
    test.Commit(writer, shard);
  }
}

TEST(Shards, ACheckpointNeedsEveryRankOfOneAttemptAtOneStep) {
  const std::vector<ShardsCase> cases = {
      {"all ranks", {{0, 10}, {1, 10}}, {10}, 0},
      {"in any order", {{1, 10}, {0, 10}}, {10}, 0},
      {"one is missing", {{0, 10}}, {}, 1},
      {"one rank twice", {{0, 10}, {0, 10}}, {}, 2},
      {"different steps", {{0, 10}, {1, 20}}, {}, 2},
      {"one rank is a step ahead", {{0, 10}, {0, 20}, {1, 10}, {1, 20}}, {10, 20}, 0},
      {"different attempts", {{0, 10}, {1, 10, 1}}, {}, 2},
      {"a restart saves the step again", {{0, 10}, {1, 10, 1}, {0, 10, 1}}, {10}, 1},
      {"different numbers of ranks", {{0, 10}, {1, 10, 0, 3}}, {}, 2},
  };
  for (const auto& [name, shards, complete_steps, incomplete] : cases) {
    SCOPED_TRACE(name);
    TestStore test;
    SaveShards(test, shards);
    const v1::DescribeExperimentResponse description = test.Describe();
    std::vector<int64_t> steps;
    for (const v1::Checkpoint& checkpoint : description.checkpoints())
      steps.push_back(checkpoint.step());
    EXPECT_EQ(steps, complete_steps);
    EXPECT_EQ(description.incomplete_checkpoints_size(), incomplete);
  }
}

}  // namespace
}  // namespace trackd
