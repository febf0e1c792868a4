#include "base/address.h"
#include "base/crc32c.h"
#include "base/names.h"
#include "base/text.h"
#include "storage/formats/planes.h"
#include "tests/testing.h"

namespace trackd {
namespace {

TEST(Crc32c, MatchesTheStandardCheckValueInAnyPieces) {
  EXPECT_EQ(Crc32c("123456789"), 0xE3069283);
  EXPECT_EQ(Crc32c("6789", Crc32c("12345")), 0xE3069283);
}

TEST(Id, DependsOnWhereThePartsAreCut) {
  EXPECT_TRUE(IsId(DerivedId({"ab", "c"})));
  EXPECT_NE(DerivedId({"ab", "c"}), DerivedId({"a", "bc"}));
}

// Stores and spools hold such ids.
TEST(Id, IsTheSameInEveryRelease) {
  EXPECT_EQ(DerivedId({"ab", "c"}), "93f78d19e4e9ac898594ca51262aa633");
}

TEST(Text, RefusesWhatProtobufWould) {
  EXPECT_TRUE(IsUtf8("aü€😀"));
  for (const char* bad : {"\xFF", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82"}) {
    EXPECT_FALSE(IsUtf8(bad));
    EXPECT_TRUE(IsUtf8(ToUtf8(bad)));
  }
  EXPECT_EQ(Utf8Prefix("aü", 2), "a");
}

TEST(Text, KeepsControlCharactersFromTheTerminal) {
  EXPECT_EQ(Printable("ü\x1B[2J\n\xC2\x9B"), "ü\\x1B[2J\\x0A\\xC2\\x9B");
  EXPECT_EQ(ShellCommand({"ls", "it's $HOME", ""}), R"(ls 'it'\''s $HOME' '')");
}

TEST(Names, APathStaysBelowItsFolder) {
  ASSERT_OK(CheckRelativePath("path", "a/..b/c."));
  for (const std::string_view bad : std::initializer_list<std::string_view>{
           "", "/a", "a/", "a//b", "..", "a/../b", "./a", {"a\0b", 3}}) {
    EXPECT_TRUE(absl::IsInvalidArgument(CheckRelativePath("path", bad))) << bad;
  }
}

TEST(Address, NeedsAHostAndAPort) {
  for (const char* good : {"node-1.example:7878", "[::1]:1", "unix:/a b"})
    ASSERT_OK(CheckAddress("it", good));
  for (const char* bad : {"node", ":1", "a:b", "a:65536", "http://a:1", "::1:2", "unix:"}) {
    EXPECT_FALSE(CheckAddress("it", bad).ok()) << bad;
  }
}

TEST(Planes, AnyBytesComeBackAndAnyCutIsNoticed) {
  Dice dice(1);
  for (int round = 0; round < 200; ++round) {
    std::string bytes = dice.Bytes(dice.Between(1, 3000));
    const int64_t stride = dice.Between(1, 5);
    for (size_t i = 0; i < bytes.size(); i += stride) bytes[i] = static_cast<char>(bytes[i] & 1);
    const size_t width = size_t{1} << dice.Between(0, 3);
    std::string packed;
    CompressPlanes(bytes, width, packed);

    std::string back(bytes.size(), '\0');
    std::string_view input = packed;
    ASSERT_OK(DecompressPlanes(input, width, back.data(), back.size()));
    ASSERT_EQ(back, bytes);
    ASSERT_TRUE(input.empty());
    input = std::string_view(packed).substr(0, dice.Between(0, std::ssize(packed) - 1));
    ASSERT_FALSE(DecompressPlanes(input, width, back.data(), back.size()).ok());
  }
}

}  // namespace
}  // namespace trackd
