#include "base/id.h"

#include <fmt/format.h>
#include <isa-l/crc64.h>

#include <random>

#include "base/bytes.h"

namespace trackd {

std::string RandomId() {
  std::random_device random("/dev/urandom");
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

std::string DerivedId(std::initializer_list<std::string_view> parts) {
  std::string joined;
  for (const std::string_view part : parts) PutSized(joined, part);
  const auto* data = reinterpret_cast<const unsigned char*>(joined.data());
  return fmt::format("{:016x}{:016x}", crc64_ecma_refl(0, data, joined.size()),
                     crc64_jones_refl(0, data, joined.size()));
}

bool IsId(std::string_view text) {
  return text.size() == 32 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace trackd
