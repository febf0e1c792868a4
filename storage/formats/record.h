// The framing of an event file: u64 length, its checksum, the payload, its checksum.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace trackd {

// A longer record is treated as damage.
inline constexpr size_t kMaxRecordBytes = size_t{1} << 30;

struct Record {
  enum class State : uint8_t { kWhole, kIncomplete, kDamaged };
  State state = State::kIncomplete;
  // The size including the framing, or 0 if the length field is damaged. For an incomplete record,
  // the number of bytes that are needed to learn more.
  size_t size = 0;
  std::string_view payload;
};

// Examines the record with which `bytes` starts.
Record FirstRecord(std::string_view bytes);

// Iterates over records and damaged regions, in time linear in the input.
class RecordScanner {
 public:
  explicit RecordScanner(std::string_view bytes);

  // For damage, `size` is the distance to the next possible record. Does not advance past an
  // incomplete record.
  Record Next();

  // Where the next one starts.
  size_t offset() const { return offset_; }

 private:
  const std::string_view bytes_;
  size_t offset_ = 0;
  // How many more bytes may be checksummed without finding a record.
  size_t patience_;
};

void AppendRecord(std::string_view payload, std::string& out);

}  // namespace trackd
