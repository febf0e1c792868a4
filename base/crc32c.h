#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace trackd {

// The CRC-32C of `bytes` appended to data whose CRC-32C is `prefix_crc`.
uint32_t Crc32c(std::string_view bytes, uint32_t prefix_crc = 0);

// Appends the CRC-32C of `bytes` to `bytes`.
void AppendCrc32c(std::string& bytes);
// Removes the CRC-32C from the end of `bytes`. Returns false if it does not match.
bool RemoveCrc32c(std::string_view& bytes);

}  // namespace trackd
