// Which of the calls at one step make up a checkpoint.
#include "server/core/checkpoints/parts.h"

#include "tests/testing.h"

namespace trackd {
namespace {

struct SavingCall {
  const char* path;
  std::optional<double> loss;
};

// The indices of the parts that go with the call `wanted`.
std::vector<int64_t> PartsOfCall(const std::vector<SavingCall>& calls, size_t wanted) {
  std::vector<db::Checkpoint> stored(calls.size());
  std::vector<const db::Checkpoint*> pointers;
  for (size_t i = 0; i < calls.size(); ++i) {
    stored[i].id = static_cast<CheckpointId>(i);
    stored[i].info.set_id(RandomId());
    stored[i].info.set_path(calls[i].path);
    if (const std::optional<double> loss = calls[i].loss)
      (*stored[i].info.mutable_metrics())["loss"] = *loss;
    pointers.push_back(&stored[i]);
  }
  std::vector<int64_t> indices;
  for (const db::Checkpoint* part : FindParts(pointers, stored[wanted]).current)
    indices.push_back(static_cast<int64_t>(part->id));
  return indices;
}

TEST(FindParts, JoinsTheCallsThatSavedOneModel) {
  struct Case {
    const char* name;
    std::vector<SavingCall> calls;
    size_t wanted;
    std::vector<int64_t> parts;
  };
  const std::vector<Case> cases = {
      {"two files", {{"model"}, {"optimizer"}}, 1, {0, 1}},
      {"the first of two files", {{"model"}, {"optimizer"}}, 0, {0, 1}},
      {"one file twice", {{"model"}, {"model"}}, 1, {1}},
      {"the earlier copy of a file", {{"model"}, {"model"}}, 0, {0}},
      {"one of two files again", {{"model"}, {"optimizer"}, {"model"}}, 2, {1, 2}},
      {"a folder after a file in it", {{"out/model"}, {"out"}}, 1, {1}},
      {"a file after its folder", {{"out"}, {"out/model"}}, 1, {0, 1}},
      {"names that begin alike", {{"out2"}, {"out"}}, 1, {0, 1}},
      {"equal metrics", {{"a", 1}, {"b", 1}}, 1, {0, 1}},
      {"metrics that are both NaN", {{"a", NAN}, {"b", NAN}}, 1, {0, 1}},
      {"two models of a job that gives no steps", {{"a", 1}, {"b", 2}}, 1, {1}},
  };
  for (const Case& test : cases)
    EXPECT_EQ(PartsOfCall(test.calls, test.wanted), test.parts) << test.name;
}

}  // namespace
}  // namespace trackd
