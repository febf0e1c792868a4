// Turns the bytes of an event file into points.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/formats/columns.h"
#include "trackd/v1/values.pb.h"

namespace trackd {

struct EventIndex {
  struct Series {
    Columns points;
    // The serialized metadata of its first value that has any.
    std::string metadata;
    // That of its first value that tells, unless it is scalar.
    v1::ValueKind kind = v1::VALUE_KIND_OTHER;
  };
  struct Skipped {
    int64_t offset = 0;
    std::string what;
  };

  // By tag.
  std::map<std::string, Series, std::less<>> scalars;
  std::map<std::string, Series, std::less<>> others;
  // The first few places where something was unusable.
  std::vector<Skipped> skipped;
  // When the events were written, if there were any.
  std::optional<double> first_time;
  double last_time = 0;
  // Where the next, incomplete record starts, and the file size at which to look at it again.
  int64_t parsed = 0;
  int64_t parse_again_at = 0;
};

// Indexes `bytes`, which lie at `offset` in their file and start at a record. Skips damage, and
// everything that is not to reach an export: headers, session logs, HParams experiment records.
EventIndex IndexEvents(std::string_view bytes, int64_t offset);

// How much of a file ExamineStart needs.
inline constexpr size_t kFingerprintBytes = 64 << 10;

struct EventFileStart {
  // What identifies the file under any name: the digest of its first records. Empty as long as it
  // holds nothing but headers, which two files may well have in common.
  std::string fingerprint;
  // Whether those records include damage.
  bool damaged = false;
  // When the first was written, or 0.
  double time = 0;
};

EventFileStart ExamineStart(std::string_view start);

}  // namespace trackd
