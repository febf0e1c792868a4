#include "server/core/checkpoints/retention.h"

#include "tests/server/test_store.h"

namespace trackd {
namespace {

struct Saved {
  std::optional<double> loss;
  const char* alias = nullptr;
};

struct RetentionCase {
  const char* name;
  std::optional<int> keep_best;
  std::optional<int> keep_last;
  // At the steps 0, 1, 2 and so on.
  std::vector<Saved> saved;
  std::vector<int64_t> kept;
};

std::vector<int64_t> KeptSteps(const RetentionCase& given) {
  TestStore test;
  const std::string writer = test.Open();
  v1::SetRetentionRequest policy;
  policy.set_project("p");
  if (given.keep_best) policy.mutable_retention()->set_keep_best(*given.keep_best);
  if (given.keep_last) policy.mutable_retention()->set_keep_last(*given.keep_last);
  Must(SetRetention(test.store(), policy));

  for (int64_t step = 0; const auto& [loss, alias] : given.saved) {
    v1::Checkpoint checkpoint;
    checkpoint.set_step(step++);
    if (loss) {
      checkpoint.set_primary_metric("loss");
      (*checkpoint.mutable_metrics())["loss"] = *loss;
    }
    if (alias != nullptr) checkpoint.add_aliases(alias);
    test.Commit(writer, checkpoint);
  }
  std::vector<int64_t> steps;
  const v1::DescribeExperimentResponse description = test.Describe();
  for (const v1::Checkpoint& checkpoint : description.checkpoints())
    steps.push_back(checkpoint.step());
  return steps;
}

TEST(Retention, KeepsWhatThePolicySaysAndWhatAJobNeeds) {
  const std::vector<Saved> dip = {{3}, {1}, {2}, {4}, {5}};
  const std::vector<RetentionCase> cases = {
      {"no policy", {}, {}, dip, {0, 1, 2, 3, 4}},
      {"the best stays beside the last", {}, 2, dip, {1, 3, 4}},
      {"unless keep_best is 0", 0, 2, dip, {3, 4}},
      {"the latest stays beside the best", 2, {}, dip, {1, 2, 4}},
      {"and even if nothing is to stay", 0, 0, dip, {4}},
      {"without a metric, keep_best removes nothing", 1, {}, {{}, {}, {}}, {0, 1, 2}},
      {"without a metric, keep_last still counts", 1, 1, {{}, {}, {}}, {2}},
      {"NaN is never the best", 1, {}, {{NAN}, {2}, {NAN}, {3}}, {1, 3}},
      {"of equals, the later is the best", 1, {}, {{1}, {1}, {2}}, {1, 2}},
      {"an alias keeps a checkpoint", 0, 1, {{1, "warm"}, {2}, {3}}, {0, 2}},
      {"until the alias moves on", 0, 1, {{1, "warm"}, {2, "warm"}, {3}}, {1, 2}},
  };
  for (const RetentionCase& test : cases) EXPECT_EQ(KeptSteps(test), test.kept) << test.name;
}

}  // namespace
}  // namespace trackd
