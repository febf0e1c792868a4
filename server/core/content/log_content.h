// The contents of log files, stored as extents. Small appends are kept "inline" in the database
// until there are enough to put in a pack.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/core/store/store.h"
#include "storage/tables/log_files.h"

namespace trackd {

// Reads one file within one transaction, and keeps what it has decompressed.
class LogReader {
 public:
  LogReader(Transaction& tx, PackStore& packs, db::LogFile file)
      : tx_(tx), packs_(packs), file_(std::move(file)) {}

  // Fewer bytes only at the end of the file.
  StatusOr<std::string> Read(int64_t offset, int64_t size);

  // The CRC-32C of the first `size` bytes, which the file must have.
  StatusOr<uint32_t> PrefixCrc(int64_t size);

 private:
  // Returns the extent with its data filled in.
  StatusOr<const db::Extent*> ExtentAt(int64_t offset);

  Transaction& tx_;
  PackStore& packs_;
  const db::LogFile file_;
  std::map<int64_t, db::Extent> extents_;  // By end.
};

// Returns the extents that append `bytes` to a file of this size and CRC, and stores their chunks.
StatusOr<std::vector<db::Extent>> MakeExtents(Store& store, int64_t size, uint32_t crc,
                                              std::string_view bytes);

// Moves inline bytes into packs, for files that have many of them and for experiments that are no
// longer running. Returns whether any moved. Only one thread may call it at a time.
StatusOr<bool> PackInlineBytes(Store& store);

}  // namespace trackd
