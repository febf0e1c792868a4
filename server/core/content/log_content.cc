#include "server/core/content/log_content.h"

#include "base/crc32c.h"
#include "server/core/content/chunks.h"
#include "storage/formats/chunks/chunker.h"

namespace trackd {
namespace {

constexpr int64_t kPackFrom = 1 << 20;
constexpr int64_t kBytesPerPack = 8 << 20;

// Consecutive bytes of a file.
struct Range {
  int64_t file = 0;
  int64_t begin = 0;
  uint32_t prefix_crc = 0;
  std::string bytes;

  int64_t end() const { return begin + std::ssize(bytes); }
};

// Stores the ranges as chunks in one pack, and returns the extents of each.
StatusOr<std::vector<std::vector<db::Extent>>> StoreRanges(Store& store,
                                                           std::span<const Range> ranges) {
  std::vector<std::vector<db::Extent>> extents;
  std::vector<std::string_view> pieces;
  for (const Range& range : ranges) {
    std::vector<db::Extent>& of_range = extents.emplace_back();
    int64_t end = range.begin;
    uint32_t crc = range.prefix_crc;
    for (std::string_view rest = range.bytes; !rest.empty();) {
      const std::string_view piece = pieces.emplace_back(rest.substr(0, FirstChunkSize(rest)));
      end += std::ssize(piece);
      of_range.push_back({.end = end, .size = std::ssize(piece), .prefix_crc = crc});
      crc = Crc32c(piece, crc);
      rest.remove_prefix(piece.size());
    }
  }
  ASSIGN_OR_RETURN(const std::vector<Digest> digests, StorePieces(store, pieces, std::nullopt));
  auto digest = digests.begin();
  for (std::vector<db::Extent>& of_range : extents) {
    for (db::Extent& extent : of_range) extent.digest = digest++->bytes();
  }
  return extents;
}

StatusOr<std::vector<Range>> GatherInlineBytes(Transaction& tx) {
  ASSIGN_OR_RETURN(const std::vector<int64_t> files, db::ListLogFilesToPack(tx, kPackFrom));
  std::vector<Range> ranges;
  int64_t room = kBytesPerPack;
  for (const int64_t file : files) {
    if (room <= 0) break;
    ASSIGN_OR_RETURN(const std::vector<db::Extent> extents, db::ListInlineExtents(tx, file, room));
    for (const db::Extent& extent : extents) {
      if (ranges.empty() || ranges.back().file != file || ranges.back().end() != extent.begin()) {
        ranges.push_back({file, extent.begin(), extent.prefix_crc});
      }
      ranges.back().bytes += extent.data;
      room -= extent.size;
    }
  }
  return ranges;
}

}  // namespace

StatusOr<std::string> LogReader::Read(int64_t offset, int64_t size) {
  std::string bytes;
  const int64_t end = offset + std::min(size, file_.size - offset);
  while (offset < end) {
    ASSIGN_OR_RETURN(const db::Extent* extent, ExtentAt(offset));
    bytes.append(extent->data, offset - extent->begin(), end - offset);
    offset = extent->end;
  }
  return bytes;
}

StatusOr<uint32_t> LogReader::PrefixCrc(int64_t size) {
  if (size == file_.size) return file_.crc;
  ASSIGN_OR_RETURN(const db::Extent* extent, ExtentAt(size));
  return Crc32c(std::string_view(extent->data).substr(0, size - extent->begin()),
                extent->prefix_crc);
}

StatusOr<const db::Extent*> LogReader::ExtentAt(int64_t offset) {
  const auto cached = extents_.upper_bound(offset);
  if (cached != extents_.end() && cached->second.begin() <= offset) return &cached->second;
  ASSIGN_OR_RETURN(db::Extent extent, db::GetExtent(tx_, file_.id, offset));
  if (!extent.digest.empty()) {
    ASSIGN_OR_RETURN(extent.data, ReadChunk(tx_, packs_, extent.digest));
  }
  const int64_t end = extent.end;
  return &extents_.emplace(end, std::move(extent)).first->second;
}

StatusOr<std::vector<db::Extent>> MakeExtents(Store& store, int64_t size, uint32_t crc,
                                              std::string_view bytes) {
  if (bytes.empty()) return std::vector<db::Extent>();
  Range range{.begin = size, .prefix_crc = crc, .bytes = std::string(bytes)};
  if (std::ssize(bytes) < kPackFrom) {
    return std::vector<db::Extent>{{.end = size + std::ssize(bytes),
                                    .size = std::ssize(bytes),
                                    .prefix_crc = crc,
                                    .data = std::move(range.bytes)}};
  }
  ASSIGN_OR_RETURN(auto extents, StoreRanges(store, {&range, 1}));
  return std::move(extents.front());
}

StatusOr<bool> PackInlineBytes(Store& store) {
  ASSIGN_OR_RETURN(const std::vector<Range> ranges, store.database().ReadValue(GatherInlineBytes));
  if (ranges.empty()) return false;
  ASSIGN_OR_RETURN(const auto extents, StoreRanges(store, ranges));
  RETURN_IF_ERROR(store.database().Write([&](Transaction& tx) -> Status {
    for (size_t i = 0; i < ranges.size(); ++i) {
      const Range& range = ranges[i];
      ASSIGN_OR_RETURN(const bool was_inline,
                       db::DeleteInlineExtents(tx, range.file, range.begin, range.end()));
      if (!was_inline) continue;  // It was packed or deleted meanwhile.
      for (const db::Extent& extent : extents[i]) {
        RETURN_IF_ERROR(db::InsertExtent(tx, range.file, extent));
      }
    }
    return OkStatus();
  }));
  return true;
}

}  // namespace trackd
