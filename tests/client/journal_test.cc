#include <array>
#include <future>

#include "client/spool/journal_reader.h"
#include "client/spool/journal_writer.h"
#include "tests/testing.h"

namespace trackd {
namespace {

class JournalTest : public testing::Test {
 protected:
  void Log(int64_t count) {
    for (; count > 0; --count, ++steps_) {
      // A new tag now and then, so that there are many shapes.
      const std::string other = fmt::format("tag{}", steps_ / 1000);
      const std::array<Scalar, 2> scalars = {{{"x", steps_}, {other, 0}}};
      ASSERT_OK(writer_.AppendPoints({.mode = "m", .step = steps_, .scalars = scalars}));
    }
  }

  // Reads to the end, and adds the steps of x to read_.
  void Read(JournalReader& reader, bool writer_is_gone) {
    for (bool more = true; more;) {
      JournalPage page = Must(reader.Read(writer_is_gone));
      const std::vector<int64_t>& steps = page.series[{"m", "x"}].points.steps;
      read_.insert(read_.end(), steps.begin(), steps.end());
      damage_.insert(damage_.end(), page.damage.begin(), page.damage.end());
      end_ = page.end;
      more = page.full;
    }
  }

  void ReadAll(bool writer_is_gone) {
    JournalReader reader(temp_.path(), 0);
    read_.clear();
    Read(reader, writer_is_gone);
  }

  void Overwrite(int64_t offset, std::string_view bytes) {
    ASSERT_OK(
        Must(File::Open(journal::SegmentPath(temp_.path(), 0), O_WRONLY)).Write(offset, bytes));
  }

  TemporaryFolder temp_ = NewFolder();
  JournalWriter writer_ = Must(JournalWriter::Create(temp_.path()));
  int64_t steps_ = 0;
  std::vector<int64_t> read_;
  std::vector<JournalPage::Damage> damage_;
  int64_t end_ = 0;
};

TEST_F(JournalTest, ReadersThatComeAndGoSeeEachPointOnce) {
  Dice dice(1);
  JournalReader reader(temp_.path(), 0);
  for (int round = 0; round < 60; ++round) {
    Log(dice.OneIn(20) ? 100'000 : dice.Between(0, 2000));
    if (dice.OneIn(3)) reader = JournalReader(temp_.path(), end_);
    Read(reader, false);
    if (dice.OneIn(2)) {
      ASSERT_OK(journal::RemoveSegmentsUpTo(temp_.path(), end_));
    }
  }
  ASSERT_EQ(std::ssize(read_), steps_);
  for (int64_t step = 0; step < steps_; ++step) ASSERT_EQ(read_[step], step);
  EXPECT_TRUE(damage_.empty());
}

TEST_F(JournalTest, TheEndingIsFoundEvenAfterAllIsAcknowledged) {
  Log(10);
  ASSERT_OK(writer_.AppendEnding({EndStatus::kFailed, "why"}, 1));
  ReadAll(false);
  JournalReader reader(temp_.path(), end_);
  EXPECT_TRUE(Must(reader.Read(false)).series.empty());
  EXPECT_EQ(reader.ending().value().reason, "why");
  EXPECT_EQ(reader.last_step(), 9);
}

TEST_F(JournalTest, AHalfWrittenRecordWaitsWhileItsWriterLives) {
  Log(10);
  ReadAll(false);
  Overwrite(end_ - 20, std::string(28, '\0'));
  ReadAll(false);
  EXPECT_EQ(read_.size(), 9);
  EXPECT_TRUE(damage_.empty());
  ReadAll(true);
  ASSERT_EQ(damage_.size(), 1);
  EXPECT_TRUE(damage_[0].torn_tail);
}

TEST_F(JournalTest, DamageCostsOnlyTheRecordThatItHits) {
  Log(5000);
  Overwrite(1000, "!");
  ReadAll(false);
  EXPECT_EQ(read_.size(), 4999);
  ASSERT_EQ(damage_.size(), 1);
  EXPECT_FALSE(damage_[0].torn_tail);
}

TEST_F(JournalTest, NoPageHidesAMissingSegment) {
  Log(10'000);
  const std::vector<int64_t> starts = Must(journal::ListSegments(temp_.path()));
  ASSERT_OK(RemoveAll(journal::SegmentPath(temp_.path(), starts.at(1))));
  JournalReader reader(temp_.path(), 0);
  EXPECT_EQ(Must(reader.Read(false)).end, starts.at(1));
  EXPECT_EQ(Must(reader.Read(false)).begin, starts.at(2));
}

TEST_F(JournalTest, AnotherSenderMayRemoveASegmentThatWasJustListed) {
  constexpr int64_t kSegments = 2000;
  for (int64_t start = 1; start <= kSegments; ++start)
    Must(File::Open(journal::SegmentPath(temp_.path(), start), O_WRONLY | O_CREAT));
  std::future<Status> removed = std::async(
      std::launch::async, [&] { return journal::RemoveSegmentsUpTo(temp_.path(), kSegments); });
  while (removed.wait_for(Seconds(0)) == std::future_status::timeout)
    ASSERT_OK(JournalReader(temp_.path(), 0).Read(false).status());
  ASSERT_OK(removed.get());
}

TEST_F(JournalTest, ALaterVersionIsRefused) {
  Overwrite(4, "\x7f");
  EXPECT_TRUE(absl::IsFailedPrecondition(JournalReader(temp_.path(), 0).Read(false).status()));
}

}  // namespace
}  // namespace trackd
