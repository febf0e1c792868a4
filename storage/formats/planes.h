// Compression for arrays of numbers. Byte k of every number goes to plane k, and each plane is
// compressed alone, so that noisy low bytes do not spoil the exponents and high bytes.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/status.h"

namespace trackd {

// Appends `bytes`, taken as numbers of 2, 4 or 8 bytes. A width of 1 is ordinary compression.
void CompressPlanes(std::string_view bytes, size_t width, std::string& out);

// Fills the `size` bytes at `out` from the start of `input`, and advances `input`.
// DataLoss: the input is not what CompressPlanes wrote for this size and width.
Status DecompressPlanes(std::string_view& input, size_t width, char* out, size_t size);

}  // namespace trackd
