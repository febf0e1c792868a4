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
  // With its framing; 0 if its length is damaged. For an incomplete record, how many bytes it takes
  // to learn more.
  size_t size = 0;
  std::string_view payload;
};

// Examines the record with which `bytes` starts.
Record FirstRecord(std::string_view bytes);

// Walks over records and damage, in a time that grows only in line with the input.
class RecordScanner {
 public:
  explicit RecordScanner(std::string_view bytes);

  // Damage has a size here: the distance to the next possible record. Stays at an incomplete one.
  Record Next();

  // Where the next one starts.
  size_t offset() const { return offset_; }

 private:
  const std::string_view bytes_;
  size_t offset_ = 0;
  // How many more bytes may be checksummed in vain.
  size_t patience_;
};

void AppendRecord(std::string_view payload, std::string& out);

}  // namespace trackd
