// A failure or a power cut at any call of an upgrade leaves a whole database of some version.
#include "storage/database/sqlite_database.h"
#include "storage/database/upgrade.h"
#include "tests/crash/faulty_disk.h"
#include "tests/testing.h"

namespace trackd {
namespace {

constexpr const char* kLayout = "SELECT sum(length(sql)) FROM sqlite_master";

int64_t NumberIn(Database& database, const char* sql) {
  return Must(database.ReadValue([&](Transaction& tx) { return tx.Value(sql); }));
}

int64_t LayoutOfVersion(int64_t version) {
  const TemporaryFolder folder = NewFolder();
  return NumberIn(*Must(OpenSqliteDatabase(folder.path() / "db", [] {}, version)), kLayout);
}

Status CreateOldAndUpgrade(const Path& path) {
  ASSIGN_OR_RETURN(const auto database, OpenSqliteDatabase(path, [] {}, /*new_version=*/1));
  return UpgradeDatabase(*database, kSchemaVersion).status();
}

TEST(UpgradeCrashTest, LeavesTheOldVersionOrTheNew) {
  std::set<DiskImage> images;
  for (int64_t call = 1;; ++call) {
    const TemporaryFolder folder = NewFolder();
    FaultyDisk disk(folder.path(), call, EIO);
    CreateOldAndUpgrade(folder.path() / "db").IgnoreError();
    if (!disk.has_failed()) break;
    images.insert(disk.images_at_failure().begin(), disk.images_at_failure().end());
    images.merge(disk.CrashImages());
  }
  std::set<int64_t> versions;
  for (const DiskImage& image : images) {
    const TemporaryFolder folder = NewFolder();
    WriteImage(image, folder.path());
    const auto database = Must(OpenSqliteDatabase(folder.path() / "db", [] {}, 1));
    const int64_t version = NumberIn(*database, "PRAGMA user_version");
    versions.insert(version);
    ASSERT_EQ(NumberIn(*database, kLayout), LayoutOfVersion(version));
    ASSERT_EQ(Must(UpgradeDatabase(*database, kSchemaVersion)), version);
    ASSERT_EQ(NumberIn(*database, "SELECT count(*) FROM store"), 1);
  }
  EXPECT_EQ(std::ssize(versions), kSchemaVersion);
}

}  // namespace
}  // namespace trackd
