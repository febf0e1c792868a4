#include "server/core/checkpoints/checkpoints.h"
#include "server/core/content/chunks.h"
#include "server/core/upkeep/compaction.h"
#include "storage/formats/chunks/chunk_codec.h"
#include "tests/server/test_store.h"

namespace trackd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

// Points of x at steps [begin, end), each at the position after its step.
v1::AppendPointsRequest Request(const std::string& writer, int64_t begin, int64_t end,
                                double value = 1) {
  v1::AppendPointsRequest request;
  request.set_writer_id(writer);
  request.set_begin(begin);
  request.set_end(end);
  for (int64_t step = begin; step < end; ++step) AddPoint(request, "x", step + 1, step, 1, value);
  return request;
}

v1::Writer Rank(int32_t rank, int32_t world_size) {
  v1::Writer writer;
  writer.set_rank(rank);
  writer.set_world_size(world_size);
  return writer;
}

TEST(Ingest, ARetryIsNotDoubledEvenAfterCompactionAndARestart) {
  TestStore test;
  const std::string writer = test.Open();
  Must(AppendPoints(test.store(), Request(writer, 0, 3)));
  ASSERT_OK(Compact(test.store(), CompactionScope::kEverything));
  test.Reopen();
  EXPECT_EQ(Must(AppendPoints(test.store(), Request(writer, 0, 2))).position(), 3);
  Must(AppendPoints(test.store(), Request(writer, 1, 5)));
  EXPECT_THAT(test.Read("x", 0, /*all=*/true).steps, ElementsAre(0, 1, 2, 3, 4));
}

TEST(Ingest, AClockOffsetWithinItsErrorDoesNotMoveTheExperiment) {
  TestStore test;
  const double started_at = test.store().Now() - 10;
  v1::OpenWriterRequest request;
  request.mutable_experiment()->set_id(RandomId());
  request.mutable_experiment()->set_project("p");
  request.mutable_writer()->set_id(RandomId());
  request.mutable_writer()->set_started_at(started_at);
  request.mutable_writer()->set_clock_offset(0.5);
  request.set_clock_error(0.5);
  EXPECT_EQ(Must(OpenWriter(test.store(), request)).experiment().created_at(), started_at);
}

TEST(Ingest, AnInvalidSeriesIsNamedAndTheRestStored) {
  TestStore test;
  v1::AppendPointsRequest request = Request(test.Open(), 0, 1);
  AddPoint(request, "up", 1, 0, 1, 1).set_mode("../up");
  AddPoint(request, "ragged", 1, 0, 1, 1).mutable_points()->add_values(2);
  const v1::AppendPointsResponse response = Must(AppendPoints(test.store(), request));
  ASSERT_EQ(response.notices_size(), 2);
  EXPECT_THAT(response.notices(0).text(), HasSubstr("../up"));
  EXPECT_THAT(response.notices(1).text(), HasSubstr("ragged"));
  EXPECT_EQ(test.Describe().series_size(), 1);
}

TEST(Feed, ALongHistoryComesInPagesAndEachPointOnce) {
  TestStore test;
  const std::string writer = test.Open();
  for (int64_t begin = 0; begin < 600'000; begin += 100'000) {
    Must(AppendPoints(test.store(), Request(writer, begin, begin + 100'000)));
  }
  EXPECT_EQ(test.Follow(), 600'000);
  Must(AppendPoints(test.store(), Request(writer, 600'000, 600'002)));
  EXPECT_EQ(test.Follow(), 2);
  Must(AppendPoints(test.store(), Request(writer, 600'002, 600'005)));
  ASSERT_OK(Compact(test.store(), CompactionScope::kEverything));
  EXPECT_EQ(test.Follow(), 3);
}

TEST(Reduce, AStepShowsOnceEveryRankHasPassedItOrEnded) {
  TestStore test;
  const auto log = [&](const std::string& writer, int64_t end, double value) {
    v1::AppendPointsRequest request = Request(writer, 0, end, value);
    request.mutable_series(0)->set_reduction(v1::REDUCTION_MEAN);
    Must(AppendPoints(test.store(), request));
    test.Follow();
  };
  log(test.Open(Rank(0, 2)), 3, 1);
  EXPECT_THAT(test.Shown("x"), ElementsAre());
  const std::string second = test.Open(Rank(1, 2));
  log(second, 2, 3);
  EXPECT_THAT(test.Shown("x"), ElementsAre(Pair(0, 2), Pair(1, 2)));
  test.End(second);
  test.Follow();
  EXPECT_THAT(test.Shown("x"), ElementsAre(Pair(0, 2), Pair(1, 2), Pair(2, 1)));
}

TEST(Lease, TheServersOwnDowntimeLosesNobody) {
  TestStore test;
  const std::string writer = test.Open();
  const auto status_after = [&](double seconds) {
    test.Advance(seconds);
    EXPECT_EQ(ExpireLeases(test.store()), OkStatus());
    return test.Describe().experiment().status();
  };
  test.Advance(1000);
  test.Reopen();
  EXPECT_EQ(status_after(29), v1::STATUS_RUNNING);
  EXPECT_EQ(status_after(2), v1::STATUS_LOST);
  Must(AppendPoints(test.store(), Request(writer, 0, 0)));
  EXPECT_EQ(status_after(29), v1::STATUS_RUNNING);
}

TEST(Status, RanksThatARestartDroppedNoLongerCount) {
  TestStore test;
  test.Open(Rank(0, 2));
  test.Open(Rank(1, 2));
  test.Advance(100);
  ASSERT_OK(ExpireLeases(test.store()));
  test.End(test.Open(Rank(0, 1)));
  EXPECT_EQ(test.Describe().experiment().status(), v1::STATUS_FINISHED);
}

TEST(Checkpoint, IsInvisibleUntilItsProjectHasEveryChunk) {
  TestStore test;
  const auto put = [&](const std::string& project, const std::string& plain) {
    v1::PutChunksRequest request;
    request.set_project(project);
    request.add_chunks()->set_digest(Digest::Of(plain).bytes());
    request.mutable_chunks(0)->set_encoded(EncodeChunk(plain));
    Must(PutChunks(test.store(), request));
    v1::Blob blob;
    blob.add_chunks()->set_digest(Digest::Of(plain).bytes());
    blob.mutable_chunks(0)->set_size(static_cast<uint32_t>(plain.size()));
    return blob;
  };
  v1::Tree tree;
  tree.add_entries()->set_path("m");
  *tree.mutable_entries(0)->mutable_content() = put("another", "weights");
  v1::CommitCheckpointRequest request;
  request.mutable_checkpoint()->set_id(RandomId());
  request.mutable_checkpoint()->set_writer_id(test.Open());
  *request.mutable_checkpoint()->mutable_tree() = put("p", tree.SerializeAsString());

  EXPECT_THAT(Must(CommitCheckpoint(test.store(), request)).missing_digests(),
              ElementsAre(Digest::Of("weights").bytes()));
  EXPECT_EQ(test.Describe().checkpoints_size(), 0);
  put("p", "weights");
  for (int i = 0; i < 2; ++i)
    EXPECT_EQ(Must(CommitCheckpoint(test.store(), request)).missing_digests_size(), 0);
  EXPECT_EQ(test.Describe().checkpoints_size(), 1);
}

}  // namespace
}  // namespace trackd
