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
    // For a series that is not scalar, the kind of its first value whose kind is known.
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
  // The times of the first and the last event, if there were any.
  std::optional<double> first_time;
  double last_time = 0;
  // Where the next, incomplete record starts, and the file size at which to look at it again.
  int64_t parsed = 0;
  int64_t parse_again_at = 0;
};

// Indexes `bytes`, which are at `offset` in their file and start at a record. Skips damage, and
// records that must not reach an export: headers, session logs and HParams experiment records.
EventIndex IndexEvents(std::string_view bytes, int64_t offset);

// How much of a file ExamineStart needs.
inline constexpr size_t kFingerprintBytes = 64 << 10;

struct EventFileStart {
  // The digest of the file's first records, which identifies it under any name. Empty while the
  // file holds only headers, since two files may well have the same headers.
  std::string fingerprint;
  // Whether those records include damage.
  bool damaged = false;
  // The time of the first record, or 0.
  double time = 0;
};

EventFileStart ExamineStart(std::string_view start);

}  // namespace trackd
