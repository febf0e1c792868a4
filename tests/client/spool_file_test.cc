#include "client/spool/spool_file.h"

#include "tests/testing.h"

namespace trackd {
namespace {

size_t CountDescriptors() { return Must(ListDirectory("/proc/self/fd")).size(); }

TEST(SpoolFile, ManyShareAFewDescriptors) {
  const TemporaryFolder temp = NewFolder();
  const size_t before = CountDescriptors();
  std::vector<SpoolFile> files;
  files.reserve(200);
  for (int i = 0; i < 200; ++i)
    files.emplace_back(Must(File::Open(temp.path() / std::to_string(i), O_RDWR | O_CREAT)), O_RDWR);
  for (const int64_t offset : {0, 1}) {
    for (SpoolFile& file : files) ASSERT_OK(file.Write(offset, "x"));
  }
  EXPECT_LE(CountDescriptors(), before + 32);
  for (SpoolFile& file : files) EXPECT_EQ(Must(file.Read(0, 10)), "xx");

  files.front().Close();
  ASSERT_OK(RemoveAll(files.front().path()));
  EXPECT_TRUE(absl::IsNotFound(files.front().Write(2, "x")));
  files.clear();
  EXPECT_LE(CountDescriptors(), before);
}

}  // namespace
}  // namespace trackd
