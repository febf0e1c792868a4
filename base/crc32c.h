#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace trackd {

// The CRC-32C of `bytes` appended to data whose CRC-32C is `prefix_crc`.
uint32_t Crc32c(std::string_view bytes, uint32_t prefix_crc = 0);

// Ends `bytes` with their CRC-32C.
void AppendCrc32c(std::string& bytes);
// Takes that off again. False if it does not fit.
bool RemoveCrc32c(std::string_view& bytes);

}  // namespace trackd
