#include "storage/formats/record.h"

#include <algorithm>
#include <bit>

#include "base/bytes.h"
#include "base/crc32c.h"

namespace trackd {
namespace {

constexpr size_t kLengthBytes = 8;
constexpr size_t kChecksumBytes = 4;
constexpr size_t kHeaderBytes = kLengthBytes + kChecksumBytes;

// Only a file that is made of overlapping headers takes more.
constexpr size_t kPatiencePerByte = 32;

uint32_t Checksum(std::string_view bytes) { return std::rotr(Crc32c(bytes), 15) + 0xA282EAD8; }

// Whether the first `size` bytes are followed by their checksum.
bool ChecksOut(std::string_view bytes, size_t size) {
  return Checksum(bytes.substr(0, size)) == Load<uint32_t>(&bytes[size]);
}

}  // namespace

Record FirstRecord(std::string_view bytes) {
  if (bytes.size() < kHeaderBytes) return {Record::State::kIncomplete, kHeaderBytes};
  const auto length = Load<uint64_t>(bytes.data());
  if (length > kMaxRecordBytes || !ChecksOut(bytes, kLengthBytes)) return {Record::State::kDamaged};
  const size_t size = kHeaderBytes + length + kChecksumBytes;
  if (bytes.size() < size) return {Record::State::kIncomplete, size};
  if (!ChecksOut(bytes.substr(kHeaderBytes), length)) return {Record::State::kDamaged, size};
  return {Record::State::kWhole, size, bytes.substr(kHeaderBytes, length)};
}

RecordScanner::RecordScanner(std::string_view bytes)
    : bytes_(bytes), patience_(kPatiencePerByte * bytes.size()) {}

Record RecordScanner::Next() {
  const size_t start = offset_;
  Record record = FirstRecord(bytes_.substr(offset_));
  while (record.state == Record::State::kDamaged) {
    // Byte by byte, even after a sound length: a torn record's length covers its successors.
    const bool in_vain = record.size > patience_;
    patience_ -= std::min(patience_, record.size);
    offset_ += in_vain ? record.size : 1;
    record = FirstRecord(bytes_.substr(offset_));
  }
  if (offset_ > start) return {Record::State::kDamaged, offset_ - start};
  if (record.state == Record::State::kWhole) offset_ += record.size;
  return record;
}

void AppendRecord(std::string_view payload, std::string& out) {
  Put<uint64_t>(out, payload.size());
  Put(out, Checksum(std::string_view(out).substr(out.size() - kLengthBytes)));
  out += payload;
  Put(out, Checksum(payload));
}

}  // namespace trackd
