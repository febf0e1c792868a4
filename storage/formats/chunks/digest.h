#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/status.h"

namespace trackd {

// The SHA-256 of some content.
class Digest {
 public:
  static constexpr size_t kSize = 32;

  static Digest Of(std::string_view content);
  // InvalidArgument unless `bytes` has the size of a digest.
  static StatusOr<Digest> FromBytes(std::string_view bytes);

  const std::string& bytes() const { return bytes_; }
  std::string hex() const;
  // The first 8 bytes. They are enough to tell which chunks are in use, since a collision only
  // keeps some garbage.
  uint64_t key() const { return Load<uint64_t>(bytes_.data()); }

  auto operator<=>(const Digest&) const = default;

 private:
  explicit Digest(std::string bytes) : bytes_(std::move(bytes)) {}

  std::string bytes_;
};

// Like DerivedId, but cryptographic. Use it where somebody could gain by choosing parts that give
// another object's id.
std::string UnforgeableId(std::initializer_list<std::string_view> parts);

}  // namespace trackd
