#include "storage/formats/chunks/chunker.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace trackd {
namespace {

// One random number per byte value, from SplitMix64. Changing them would move every cut, and new
// uploads would share nothing with what is stored.
constexpr std::array<uint64_t, 256> kGear = [] {
  std::array<uint64_t, 256> gear{};
  uint64_t state = 0;
  for (uint64_t& entry : gear) {
    state += 0x9E3779B97F4A7C15;
    entry = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9;
    entry = (entry ^ (entry >> 27)) * 0x94D049BB133111EB;
    entry ^= entry >> 31;
  }
  return gear;
}();

constexpr size_t kWindow = 64;  // Older bytes have been shifted out of the hash.
constexpr uint64_t kCutBelow = uint64_t{1} << (64 - 16);  // Once in 64 KiB.

}  // namespace

size_t FirstChunkSize(std::string_view bytes) {
  const size_t limit = std::min(bytes.size(), kMaxChunkBytes);
  if (limit <= kMinChunkBytes) return limit;
  uint64_t hash = 0;
  const auto roll = [&](size_t i) {
    hash = (hash << 1) + kGear[static_cast<unsigned char>(bytes[i])];
  };
  for (size_t i = kMinChunkBytes - kWindow; i < kMinChunkBytes; ++i) roll(i);
#pragma GCC unroll 8
  for (size_t i = kMinChunkBytes; i < limit; ++i) {
    roll(i);
    if (hash < kCutBelow) [[unlikely]]
      return i + 1;
  }
  return limit;
}

}  // namespace trackd
