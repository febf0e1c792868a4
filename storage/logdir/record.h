// The framing of an event file: u64 length, its checksum, the payload, its checksum.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace trackd {

// A longer record is taken for damage.
inline constexpr size_t kMaxRecordBytes = size_t{1} << 30;

struct Record {
  enum class State : uint8_t { kWhole, kIncomplete, kDamaged };
  State state = State::kIncomplete;
  // With its framing. For an incomplete record, how many bytes it takes to learn more.
  size_t size = 0;
  std::string_view payload;
};

// Examines the record with which `bytes` starts.
Record FirstRecord(std::string_view bytes);

// The size of the damage with which `bytes` starts: the distance to the next possible record.
size_t DamageSize(std::string_view bytes);

void AppendRecord(std::string_view payload, std::string& out);

}  // namespace trackd
