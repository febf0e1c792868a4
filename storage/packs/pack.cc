#include "storage/packs/pack.h"

#include "base/bytes.h"

namespace trackd {
namespace {

constexpr std::string_view kMagic = "TRKP";
constexpr uint32_t kVersion = 1;

}  // namespace

PackBuilder::PackBuilder(size_t expected) : bytes_(kMagic) {
  bytes_.reserve(expected);
  Put(bytes_, kVersion);
}

int64_t PackBuilder::Add(const Digest& digest, std::string_view encoded) {
  bytes_ += digest.bytes();
  PutSized(bytes_, encoded);
  return std::ssize(bytes_) - std::ssize(encoded);
}

Status CheckPackHeader(std::string_view name, std::string_view header) {
  ByteReader reader(header);
  if (reader.Take(kMagic.size()) != kMagic) return Damaged("pack {} is damaged at its start", name);
  const auto version = reader.Get<uint32_t>();
  return version > kVersion ? NewerFormat(fmt::format("pack {}", name), version, kVersion)
                            : OkStatus();
}

}  // namespace trackd
