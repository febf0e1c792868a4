// A pack is an immutable file of chunks. It describes itself, so the index can be checked against
// it or rebuilt from it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "storage/formats/chunks/digest.h"

namespace trackd {

class PackBuilder {
 public:
  // Makes room for about this many bytes.
  explicit PackBuilder(size_t expected = 0);

  // Returns the offset at which `encoded` lies in the pack.
  int64_t Add(const Digest& digest, std::string_view encoded);

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

inline constexpr size_t kPackHeaderBytes = 8;
// The bytes that a pack needs for each chunk, in addition to the encoded chunk.
inline constexpr size_t kChunkHeaderBytes = Digest::kSize + 4;

// FailedPrecondition: the pack is from a later release. DataLoss: it is not a pack.
Status CheckPackHeader(std::string_view name, std::string_view header);

}  // namespace trackd
