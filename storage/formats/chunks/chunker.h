// Content-defined chunking: a cut depends only on the bytes just before it, so an insertion or a
// change moves no cut far from it, and the other chunks stay the same.
#pragma once

#include <cstddef>
#include <string_view>

namespace trackd {

inline constexpr size_t kMinChunkBytes = 128 << 10;
inline constexpr size_t kMaxChunkBytes = 1 << 20;

// The size of the chunk with which `bytes` starts, about 192 KiB on average. `bytes` must hold
// kMaxChunkBytes, or else all that is left of the content.
size_t FirstChunkSize(std::string_view bytes);

}  // namespace trackd
