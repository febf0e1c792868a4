// A journal is a folder of append-only segments, each named by the position at which it starts. A
// position counts the bytes of records since the journal began. docs/formats.md has the layout.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/crc32c.h"
#include "base/file.h"

namespace trackd {

// The numbers are those of the API's enums.
enum class JournalReduction : uint8_t { kNone = 0, kMean = 1, kSum = 2, kMin = 3, kMax = 4 };
enum class EndStatus : uint8_t { kFinished = 2, kFailed = 3, kKilled = 4 };

struct Ending {
  EndStatus status = EndStatus::kFinished;
  std::string reason;
  // The process may be about to exit, and a non-zero exit code then replaces this ending.
  bool provisional = false;
  // The log folder existed at the end.
  bool has_logs = false;
};

inline Ending EndingForExitCode(int code) {
  return code == 0 ? Ending() : Ending{EndStatus::kFailed, fmt::format("exit code {}", code)};
}

namespace journal {

inline constexpr std::string_view kMagic = "TRKJ";
inline constexpr uint32_t kVersion = 2;
inline constexpr size_t kSegmentHeaderBytes = 8;
// The size of the body and its checksum.
inline constexpr size_t kRecordHeaderBytes = 8;
inline constexpr size_t kMaxBodyBytes = 2 << 20;

// The first byte of a record's body.
enum class RecordType : uint8_t {
  // Defines a shape: a mode, a reduction and a list of tags. Its number is valid within the
  // segment.
  kShape = 1,
  // One value for each tag of a shape.
  kPoints = 2,
  kEnding = 3,
  // Points whose time the user gave. Since version 2.
  kTimedPoints = 4,
};

// Depends on the position, so that a record is valid nowhere else.
inline uint32_t Checksum(std::string_view body, int64_t position) {
  return Crc32c(body, static_cast<uint32_t>(position));
}

Path SegmentPath(const Path& folder, int64_t start);

// Returns the start positions of the segments, in ascending order.
StatusOr<std::vector<int64_t>> ListSegments(const Path& folder);

// Removes the segments that hold nothing after `position`. The last one always stays.
Status RemoveSegmentsUpTo(const Path& folder, int64_t position);

}  // namespace journal
}  // namespace trackd
