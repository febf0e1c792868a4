#include "storage/formats/chunks/chunk_codec.h"

#include "base/bytes.h"
#include "storage/formats/chunks/chunker.h"
#include "storage/formats/planes.h"

namespace trackd {
namespace {

// Any other codec is the width of the numbers.
constexpr uint8_t kPlainCodec = 0;

// Judges by a sample from the middle, since trying each width on the whole would triple the work.
uint8_t BestWidth(std::string_view plain) {
  constexpr size_t kSampleBytes = 8 << 10;
  if (plain.size() < kSampleBytes) return 1;
  const std::string_view sample = plain.substr((plain.size() - kSampleBytes) / 2, kSampleBytes);
  uint8_t best = 1;
  size_t smallest = SIZE_MAX;
  for (const uint8_t width : {1, 2, 4}) {
    std::string trial;
    CompressPlanes(sample, width, trial);
    if (trial.size() < smallest) {
      smallest = trial.size();
      best = width;
    }
  }
  return best;
}

StatusOr<std::string> Decode(std::string_view encoded) {
  ByteReader reader(encoded);
  const auto codec = reader.Get<uint8_t>();
  const size_t size = codec == kPlainCodec ? reader.rest().size() : reader.Get<uint32_t>();
  if (!reader.ok() || size > kMaxChunkBytes) return Damaged("its size is out of range");
  if (codec == kPlainCodec) return std::string(reader.rest());
  std::string plain(size, '\0');
  std::string_view rest = reader.rest();
  RETURN_IF_ERROR(DecompressPlanes(rest, codec, plain.data(), size));
  if (!rest.empty()) return Damaged("it has bytes left over");
  return plain;
}

}  // namespace

std::string EncodeChunk(std::string_view plain) {
  std::string encoded;
  encoded.reserve(plain.size() + 16);
  const uint8_t width = BestWidth(plain);
  Put(encoded, width);
  Put(encoded, static_cast<uint32_t>(plain.size()));
  CompressPlanes(plain, width, encoded);
  if (encoded.size() > plain.size()) {
    encoded.clear();
    Put(encoded, kPlainCodec);
    encoded += plain;
  }
  return encoded;
}

StatusOr<std::string> DecodeChunk(std::string_view encoded, const Digest& digest) {
  StatusOr<std::string> plain = Decode(encoded);
  if (!plain.ok()) return Damaged("chunk {} is damaged: {}", digest.hex(), Message(plain.status()));
  if (Digest::Of(*plain) != digest)
    return Damaged("chunk {} does not match its digest", digest.hex());
  return plain;
}

}  // namespace trackd
