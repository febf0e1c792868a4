#include "server/core/store/store.h"
#include "storage/database/sqlite_connection.h"
#include "storage/tables/chunks.h"
#include "tests/testing.h"

namespace trackd {
namespace {

int64_t BytesWrittenByThisThread() {
  const std::string counters = Must(ReadFile("/proc/thread-self/io"));
  return std::stoll(counters.substr(counters.find("wchar:") + sizeof "wchar:"));
}

// The server keeps the journals of statements in memory. Here they go to a file, to be counted.
TEST(ChunkIndex, AddingAChunkNeedsNoJournalOfItsOwn) {
  constexpr int64_t kChunks = 4000;
  const TemporaryFolder temp = NewFolder();
  Must(Store::Open({.folder = temp.path()}));
  const auto tx =
      Must(SqliteConnection::Open(temp.path() / "metadata.db", SqliteConnection::Access::kWrite));
  const auto add_pack = [&](const std::string& pack) {
    ASSERT_OK(db::InsertPack(*tx, {pack}));
    for (int64_t i = 0; i < kChunks; ++i) {
      const Digest digest = Digest::Of(pack + std::to_string(i));
      ASSERT_OK(db::InsertChunk(*tx, {digest, {pack}}));
      ASSERT_OK(db::ShowChunkToProject(*tx, digest, "p"));
    }
  };
  ASSERT_OK(tx->RunScript("PRAGMA foreign_keys = ON; PRAGMA temp_store = FILE; BEGIN"));
  add_pack("a");
  ASSERT_OK(tx->RunScript("SAVEPOINT one"));
  const int64_t before = BytesWrittenByThisThread();
  add_pack("b");
  // A journal takes at least a page of 4,096 bytes.
  EXPECT_LT((BytesWrittenByThisThread() - before) / kChunks, 1000);
}

}  // namespace
}  // namespace trackd
