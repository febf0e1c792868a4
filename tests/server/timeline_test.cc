// Random jobs, delivered in random order, against the timeline rule as plainly as it can be put.
#include <algorithm>
#include <array>

#include "base/crc32c.h"
#include "server/core/ingest/log_ingest.h"
#include "server/core/upkeep/compaction.h"
#include "storage/formats/events/event_index.h"
#include "storage/formats/record.h"
#include "tests/server/test_store.h"
#include "trackd/tb/event.pb.h"

namespace trackd {
namespace {

constexpr int32_t kRanks = 2;
constexpr double kAttemptLength = 1000;
constexpr std::array<const char*, 3> kTags = {"a", "b", "sum"};

struct Point {
  std::string tag;
  int64_t step;
  double time;  // By the true clock.
  double value;
};

struct ModelSource {
  int attempt;
  bool from_file;
  v1::Writer writer;  // For a file, the one that sends it.
  std::vector<Point> points;
  // The step of the checkpoint that its attempt resumed from.
  std::optional<int64_t> resumed_step;
  size_t sent = 0;
};

bool ReplacesOnlyItsOwnStep(const ModelSource& source, const Point& point) {
  return (source.resumed_step && point.step <= *source.resumed_step) ||
         std::ranges::count(source.points, point.step, &Point::step) == std::ssize(source.points);
}

// Whether a later point of the same source supersedes it.
bool IsRewound(const ModelSource& source, size_t index) {
  const Point& point = source.points[index];
  return std::ranges::any_of(std::span(source.points).subspan(index + 1), [&](const Point& later) {
    return later.tag == point.tag && later.step <= point.step;
  });
}

bool Supersedes(const ModelSource& by, size_t by_index, const ModelSource& source, size_t index) {
  const Point& other = by.points[by_index];
  const Point& point = source.points[index];
  if (by.writer.rank() != source.writer.rank() || other.tag != point.tag) return false;
  if (by.from_file != source.from_file) return source.from_file;
  if (&by == &source) return IsRewound(source, index);
  if (by.attempt <= source.attempt) return false;
  return ReplacesOnlyItsOwnStep(by, other) ? other.step == point.step && !IsRewound(by, by_index)
                                           : other.step <= point.step;
}

PlainCurve ModelCurve(const std::vector<ModelSource>& job, const std::string& tag, int32_t rank) {
  std::map<int64_t, Point> newest;
  for (const ModelSource& source : job) {
    for (size_t i = 0; i < source.points.size(); ++i) {
      const Point& point = source.points[i];
      bool shows = source.writer.rank() == rank && point.tag == tag;
      for (const ModelSource& other : job) {
        for (size_t j = 0; shows && j < other.points.size(); ++j)
          shows = !Supersedes(other, j, source, i);
      }
      if (shows && (!newest.contains(point.step) || newest[point.step].time < point.time)) {
        newest[point.step] = point;
      }
    }
  }
  PlainCurve curve;
  for (const auto& [step, point] : newest) curve[step] = point.value;
  return curve;
}

class Simulation {
 public:
  explicit Simulation(uint64_t seed) : dice_(seed) {
    // With restart counts, the clocks are not corrected and nothing else could order the attempts.
    const bool counted = dice_.OneIn(3);
    for (int32_t rank = 0; rank < kRanks; ++rank) {
      for (int attempt = 0, count = static_cast<int>(dice_.Between(1, 4)); attempt < count;
           ++attempt) {
        AddAttempt(rank, attempt, counted);
      }
    }
  }

  void DeliverInAnyOrder() {
    std::vector<ModelSource*> open;
    open.reserve(job_.size());
    for (ModelSource& source : job_) open.push_back(&source);
    while (!open.empty()) {
      const auto source = open.begin() + dice_.Between(0, std::ssize(open) - 1);
      if (SendSome(**source)) open.erase(source);
      if (dice_.OneIn(3)) test_.Follow();
      if (dice_.OneIn(10)) {
        ASSERT_OK(Compact(test_.store(), CompactionScope::kEverything));
      }
      if (dice_.OneIn(10)) {
        ASSERT_OK(RefreshSummaries(test_.store()));
      }
    }
  }

  const std::vector<ModelSource>& job() const { return job_; }
  TestStore& test() { return test_; }

 private:
  void AddAttempt(int32_t rank, int attempt, bool counted) {
    const double offset = static_cast<double>(dice_.Between(-3, 3)) * 10 * kAttemptLength;
    const double start = 1e6 + attempt * 2 * kAttemptLength;
    std::optional<int64_t> resumed_step;
    if (attempt > 0 && dice_.OneIn(2)) resumed_step = dice_.Between(0, 20);
    v1::Writer first;
    for (int64_t member = 0, count = dice_.Between(1, 3); member < count; ++member) {
      v1::Writer writer;
      writer.set_id(DerivedId({std::to_string(dice_.Bits())}));
      writer.set_rank(rank);
      writer.set_world_size(kRanks);
      writer.set_host(fmt::format("host{}", attempt));
      writer.set_started_at(start + static_cast<double>(member) - offset);
      writer.set_clock_offset(counted ? 0 : offset);
      writer.set_launch(counted ? "job" : "");
      writer.set_restart_count(attempt);
      if (resumed_step) writer.set_resumed_step(*resumed_step);
      if (member == 0) first = writer;
      if (member > 0 && dice_.OneIn(2)) {
        writer.set_parent_id(first.id());
        writer.set_started_at(first.started_at());
      }
      offsets_[writer.id()] = offset;
      job_.push_back(
          {attempt, false, writer, RandomPoints(start, dice_.OneIn(2) ? 0 : 1, 2), resumed_step});
      if (!counted && dice_.OneIn(2))
        job_.push_back({attempt, true, writer, RandomPoints(start, 0, 1), resumed_step});
    }
  }

  // The first and the last lie at the ends of the attempt, so that all its sources overlap.
  std::vector<Point> RandomPoints(double start, int first_tag, int last_tag) {
    std::vector<Point> points;
    int64_t step = dice_.Between(-2, 15);
    const bool has_one_step = dice_.OneIn(6);
    for (int64_t i = 0, count = dice_.Between(2, 14); i < count; ++i) {
      if (!has_one_step) step += dice_.OneIn(8) ? dice_.Between(-4, 0) : dice_.Between(1, 2);
      const double value = ++values_;
      const double time =
          start + 10 + 900 * static_cast<double>(i) / static_cast<double>(count - 1) + value / 1024;
      points.push_back({kTags.at(dice_.Between(first_tag, last_tag)), step, time, value});
    }
    return points;
  }

  // Sends the next few points, and maybe some again. Returns whether that was all.
  bool SendSome(ModelSource& source) {
    test_.Open(source.writer);
    const size_t begin = source.sent - dice_.Between(0, static_cast<int64_t>(source.sent));
    source.sent = std::min(source.points.size(), source.sent + dice_.Between(1, 6));
    source.from_file ? SendFile(source, begin) : SendPoints(source, begin);
    const bool done = source.sent == source.points.size();
    if (done && !source.from_file) test_.End(source.writer.id());
    return done;
  }

  void SendPoints(const ModelSource& source, size_t begin) {
    v1::AppendPointsRequest request;
    request.set_writer_id(source.writer.id());
    request.set_begin(static_cast<int64_t>(begin));
    for (size_t i = begin; i < source.sent; ++i) {
      const Point& point = source.points[i];
      request.set_end(static_cast<int64_t>(i) + 1);
      request.set_alive_at(point.time - offsets_[source.writer.id()]);
      request.set_last_step(point.step);
      AddPoint(request, point.tag, request.end(), point.step, request.alive_at(), point.value)
          .set_reduction(point.tag == "sum" ? v1::REDUCTION_SUM : v1::REDUCTION_NONE);
    }
    EXPECT_EQ(Must(AppendPoints(test_.store(), request)).position(), request.end());
  }

  void SendFile(const ModelSource& source, size_t begin) {
    std::string bytes;
    size_t offset = 0;
    for (size_t i = 0; i < source.sent; ++i) {
      if (i == begin) offset = bytes.size();
      tb::Event event;
      event.set_step(source.points[i].step);
      event.set_wall_time(source.points[i].time - offsets_[source.writer.id()]);
      tb::Value& value = *event.mutable_summary()->add_value();
      value.set_tag(source.points[i].tag);
      value.set_simple_value(static_cast<float>(source.points[i].value));
      AppendRecord(event.SerializeAsString(), bytes);
    }
    v1::AppendLogFileRequest request;
    request.set_writer_id(source.writer.id());
    request.mutable_name()->set_path("events.out.tfevents");
    request.mutable_name()->set_fingerprint(ExamineStart(bytes).fingerprint);
    // In two requests, cut anywhere.
    for (const size_t end :
         {static_cast<size_t>(dice_.Between(static_cast<int64_t>(offset), std::ssize(bytes))),
          bytes.size()}) {
      request.set_offset(static_cast<int64_t>(offset));
      request.set_prefix_crc(Crc32c(bytes.substr(0, offset)));
      request.set_data(bytes.substr(offset, end - offset));
      Must(AppendLogFile(test_.store(), request));
      offset = end;
    }
  }

  Dice dice_;
  TestStore test_;
  std::vector<ModelSource> job_;
  std::map<std::string, double> offsets_;
  double values_ = 0;
};

void ExpectFeedShows(TestStore& test, const std::vector<ModelSource>& job) {
  test.Follow();
  PlainCurve sum;
  for (int32_t rank = 0; rank < kRanks; ++rank) {
    EXPECT_EQ(test.Shown("a", rank), ModelCurve(job, "a", rank));
    EXPECT_EQ(test.Shown("b", rank), ModelCurve(job, "b", rank));
    for (const auto& [step, value] : ModelCurve(job, "sum", rank)) sum[step] += value;
  }
  EXPECT_EQ(test.Shown("sum", 0), sum);
  EXPECT_EQ(test.Shown("sum", 1), PlainCurve());
  EXPECT_EQ(test.Query("sum"), sum);
}

void ExpectQueriesShow(TestStore& test, const std::vector<ModelSource>& job) {
  size_t stored = 0;
  const v1::DescribeExperimentResponse description = test.Describe();
  for (const v1::SeriesSummary& summary : description.series()) {
    if (summary.reduction() != v1::REDUCTION_NONE) continue;
    const PlainCurve curve = ModelCurve(job, summary.tag(), summary.rank());
    EXPECT_EQ(test.Query(summary.tag(), summary.rank()), curve);
    EXPECT_EQ(summary.count(), std::ssize(curve));
    EXPECT_EQ(summary.last(), curve.rbegin()->second);
    stored += test.Read(summary.tag(), summary.rank(), /*all=*/true).size();
  }
  size_t written = 0;
  for (const ModelSource& source : job) written += source.points.size();
  EXPECT_EQ(stored, written);
}

TEST(Timeline, QueriesAndLiveAndFreshExportsAgreeWithThePlainRule) {
  // PostgreSQL takes a second for each.
  const uint64_t seeds = GetEnv("TRACKD_TEST_DATABASE") ? 25 : 150;
  for (uint64_t seed = 1; seed <= seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation simulation(seed);
    simulation.DeliverInAnyOrder();
    ExpectQueriesShow(simulation.test(), simulation.job());
    ExpectFeedShows(simulation.test(), simulation.job());
    simulation.test().ForgetFeed();
    ExpectFeedShows(simulation.test(), simulation.job());
  }
}

}  // namespace
}  // namespace trackd
