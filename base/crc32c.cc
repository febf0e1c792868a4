#include "base/crc32c.h"

#include <isa-l/crc.h>

#include "base/bytes.h"

namespace trackd {

uint32_t Crc32c(std::string_view bytes, uint32_t prefix_crc) {
  constexpr size_t kLongestCall = 1U << 30;  // ISA-L takes an int.
  uint32_t state = ~prefix_crc;
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kLongestCall);
    auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(piece.data()));
    state = crc32_iscsi(data, static_cast<int>(piece.size()), state);
    bytes.remove_prefix(piece.size());
  }
  return ~state;
}

void AppendCrc32c(std::string& bytes) { Put(bytes, Crc32c(bytes)); }

bool RemoveCrc32c(std::string_view& bytes) {
  if (bytes.size() < sizeof(uint32_t)) return false;
  bytes.remove_suffix(sizeof(uint32_t));
  return Crc32c(bytes) == Load<uint32_t>(bytes.data() + bytes.size());
}

}  // namespace trackd
