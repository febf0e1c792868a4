#include <array>
#include <set>

#include "storage/export/event_encoder.h"
#include "storage/export/export_folder.h"
#include "storage/export/layout.h"
#include "storage/formats/events/event_index.h"
#include "tests/testing.h"

namespace trackd {
namespace {

using testing::ElementsAre;

std::string ScalarEvents(std::initializer_list<int64_t> steps) {
  v1::SeriesEdit edit;
  edit.set_tag("x");
  for (const int64_t step : steps) {
    edit.mutable_points()->add_steps(step);
    edit.mutable_points()->add_wall_times(1.5);
    edit.mutable_points()->add_values(1);
  }
  std::string bytes;
  EventEncoder().Encode(std::array<const v1::SeriesEdit*, 1>{&edit}, bytes);
  return bytes;
}

TEST(EventIndex, GivesTheSamePointsWhereverTheFileIsCut) {
  const std::string file = EventEncoder::Header(1) + ScalarEvents({1, 2, 3});
  for (size_t cut = 0; cut <= file.size(); ++cut) {
    EventIndex first = IndexEvents(file.substr(0, cut), 0);
    ASSERT_GT(first.parse_again_at, static_cast<int64_t>(cut));
    first.scalars["x"].points.Append(
        IndexEvents(file.substr(first.parsed), first.parsed).scalars["x"].points);
    ASSERT_THAT(first.scalars["x"].points.steps, ElementsAre(1, 2, 3));
    ASSERT_EQ(first.scalars["x"].points.positions.back(), std::ssize(file));
  }
}

TEST(EventIndex, ReadsOnAfterATornRecord) {
  const std::string torn = ScalarEvents({1, 2});
  EventIndex index = IndexEvents(torn.substr(0, torn.size() - 5) + ScalarEvents({3}), 0);
  EXPECT_THAT(index.scalars["x"].points.steps, ElementsAre(1, 3));
  ASSERT_EQ(index.skipped.size(), 1);
  EXPECT_EQ(index.skipped[0].offset, std::ssize(ScalarEvents({1})));
}

TEST(EventIndex, AFileHasItsIdentityOnceItHasData) {
  const std::string header = EventEncoder::Header(1);
  EXPECT_EQ(ExamineStart(header + header).fingerprint, "");
  const std::string fingerprint = ExamineStart(header + ScalarEvents({1})).fingerprint;
  EXPECT_EQ(ExamineStart(header + ScalarEvents({1, 2})).fingerprint, fingerprint);
  EXPECT_NE(ExamineStart(header + ScalarEvents({2})).fingerprint, fingerprint);
}

TEST(Layout, NoModeSharesAFolderOrUpsetsTensorBoard) {
  std::set<Path> folders = {ModeFolder(1, ""), "hparams-1"};
  for (const std::string& mode : std::initializer_list<std::string>{
           "train", "rank-1", "rank%2D1", "hparams-1", "a.tfevents", "a.%74fevents", "a\nb", "..",
           std::string(300, 'a'), std::string(301, 'a')}) {
    const Path folder = ModeFolder(0, mode);
    EXPECT_TRUE(folders.insert(folder).second) << mode;
    EXPECT_THAT(folder.native(),
                testing::Not(testing::ContainsRegex("tfevents|\n|^\\.\\.$|.{256}")));
  }
  EXPECT_EQ(ModeFolder(2, "100%/ü b"), "rank-2/100%/ü b");
  EXPECT_EQ(FolderName("../a.tfevents"), "_.._a.tf-events");
}

TEST(ExportFolder, ATornAppendIsCompletedWithTheSameBytes) {
  const std::string bytes = EventEncoder::Header(1) + ScalarEvents({1, 2});
  internal::ExportStep step;
  step.set_experiment_id(RandomId());
  step.mutable_state()->set_version(kExportVersion);
  step.mutable_state()->set_folder("p/a");
  step.mutable_state()->set_event_file_name("events");
  (*step.mutable_state()->mutable_event_file_sizes())["train"] = std::ssize(bytes);
  (*step.mutable_appended())["train"] = bytes;

  for (size_t written = 0; written <= bytes.size(); written += 7) {
    const TemporaryFolder temp = NewFolder();
    const Path file = temp.path() / "p/a/train/events";
    // A folder in the file's place stops the step where a crash would: written down, not done.
    ASSERT_OK(MakeDirectories(file));
    ASSERT_FALSE(Must(ExportFolder::Open(temp.path())).Apply(step).ok());
    ASSERT_OK(RemoveAll(file));
    ASSERT_OK(ReplaceFile(file, bytes.substr(0, written), Durability::kProcess));

    ExportFolder folder = Must(ExportFolder::Open(temp.path()));
    ASSERT_OK(folder.Recover());
    ASSERT_EQ(Must(ReadFile(file)), bytes);
    ASSERT_TRUE(folder.IsIntact(folder.Load(step.experiment_id()).value()));
  }
}

}  // namespace
}  // namespace trackd
