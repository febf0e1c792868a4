#include <set>

#include "base/bytes.h"
#include "storage/formats/chunks/chunk_codec.h"
#include "storage/formats/chunks/chunker.h"
#include "storage/formats/chunks/tree.h"
#include "storage/packs/pack.h"
#include "tests/testing.h"

namespace trackd {
namespace {

std::set<Digest> ChunksOf(std::string_view bytes) {
  std::set<Digest> chunks;
  while (!bytes.empty()) {
    const size_t size = FirstChunkSize(bytes);
    EXPECT_TRUE(size <= kMaxChunkBytes && (size > kMinChunkBytes || size == bytes.size()));
    chunks.insert(Digest::Of(bytes.substr(0, size)));
    bytes.remove_prefix(size);
  }
  return chunks;
}

TEST(Chunker, AnInsertionChangesOnlyTheChunksAroundIt) {
  std::string bytes = Dice(1).Bytes(16 << 20);
  const std::set<Digest> before = ChunksOf(bytes);
  EXPECT_NEAR(static_cast<double>(before.size()), 85, 12);
  std::set<Digest> added = ChunksOf(bytes.insert(5'000'000, "new"));
  for (const Digest& digest : before) added.erase(digest);
  EXPECT_THAT(added.size(), testing::AnyOf(1, 2));
}

// Or nothing that an earlier release has stored would be found again.
TEST(Chunker, CutsAtTheSamePlaceInEveryRelease) {
  EXPECT_EQ(FirstChunkSize(Dice(1).Bytes(kMaxChunkBytes)), 153120);
}

TEST(ChunkCodec, FloatsShrinkAndNoiseHardlyGrows) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 0.02F);
  std::string floats;
  for (int i = 0; i < 65536; ++i) Put(floats, normal(random));
  const std::string noise = Dice(1).Bytes(100'001);
  EXPECT_LT(EncodeChunk(floats).size(), floats.size() * 85 / 100);
  EXPECT_EQ(EncodeChunk(noise).size(), noise.size() + 1);
  for (const std::string& plain : {floats, "x" + floats, noise, std::string("a"), std::string()}) {
    EXPECT_EQ(Must(DecodeChunk(EncodeChunk(plain), Digest::Of(plain))), plain);
  }
}

TEST(ChunkCodec, NoChangedByteGivesOtherContent) {
  const std::string plain = std::string(500, 'a') + Dice(1).Bytes(100);
  const std::string encoded = EncodeChunk(plain);
  for (size_t i = 0; i < encoded.size(); ++i) {
    std::string damaged = encoded;
    damaged[i] = static_cast<char>(~damaged[i]);
    EXPECT_EQ(DecodeChunk(damaged, Digest::Of(plain)).value_or(plain), plain);
  }
  EXPECT_TRUE(absl::IsDataLoss(DecodeChunk(encoded, Digest::Of("other")).status()));
}

TEST(Pack, ALaterVersionIsRefused) {
  std::string header = PackBuilder().bytes();
  ASSERT_OK(CheckPackHeader("p", header));
  ++header[4];
  EXPECT_THAT(Message(CheckPackHeader("p", header)), testing::HasSubstr("upgrade trackd"));
}

TEST(Tree, CannotReachOutsideItsFolder) {
  const auto accepts = [](const char* link, const char* file) {
    v1::Tree tree;
    tree.add_entries()->set_path(file);
    tree.add_entries()->set_path(link);
    tree.mutable_entries(1)->set_type(v1::Tree::Entry::TYPE_SYMLINK);
    return ParseTree(tree.SerializeAsString()).ok();
  };
  EXPECT_TRUE(accepts("a", "ab/c"));
  EXPECT_FALSE(accepts("a", "a/b/c"));
  EXPECT_FALSE(accepts("a", "a"));
  EXPECT_FALSE(accepts("a", "../b"));
}

}  // namespace
}  // namespace trackd
