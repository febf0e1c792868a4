#include "storage/formats/chunks/digest.h"

#include <openssl/sha.h>

#include "base/text.h"

namespace trackd {

Digest Digest::Of(std::string_view content) {
  std::string bytes(kSize, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(content.data()), content.size(),
         reinterpret_cast<unsigned char*>(bytes.data()));
  return Digest(std::move(bytes));
}

StatusOr<Digest> Digest::FromBytes(std::string_view bytes) {
  if (bytes.size() != kSize) {
    return Invalid("a digest has {} bytes; send the {} bytes of a SHA-256", bytes.size(), kSize);
  }
  return Digest(std::string(bytes));
}

std::string Digest::hex() const { return Hex(bytes_); }

std::string UnforgeableId(std::initializer_list<std::string_view> parts) {
  std::string joined;
  for (const std::string_view part : parts) PutSized(joined, part);
  return Digest::Of(joined).hex().substr(0, 32);
}

}  // namespace trackd
