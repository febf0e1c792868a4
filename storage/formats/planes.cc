#include "storage/formats/planes.h"

#include <zstd.h>

#include <array>
#include <bit>
#include <cstring>
#include <memory>

#include "base/bytes.h"

namespace trackd {
namespace {

enum class PlaneForm : uint8_t { kConstant = 0, kPlain = 1, kZstd = 2 };

// Planes hold few repeats worth finding, so their search for matches is cut to a minimum.
ZSTD_CCtx* Compressor(bool for_planes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_and_parameters);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  if (for_planes) {
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_hashLog, 6);
  }
  return context.get();
}

ZSTD_DCtx* Decompressor() {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  return context.get();
}

// Whether a sample's bytes are spread as evenly as random ones. Most planes of floats are such, and
// finding that out by compressing them would take most of the time.
bool IsNoise(std::string_view plane) {
  constexpr size_t kSamples = 1024;
  if (plane.size() < kSamples) return false;
  std::array<uint32_t, 256> counts{};
  size_t equal_pairs = 0;
  for (size_t i = 0; i < kSamples; ++i)
    equal_pairs += counts[static_cast<unsigned char>(plane[i * (plane.size() / kSamples)])]++;
  constexpr size_t kPairsInNoise = kSamples * (kSamples - 1) / 2 / 256;
  return equal_pairs < kPairsInNoise * 27 / 25;
}

void PutPlane(std::string_view plane, bool one_of_several, std::string& out) {
  if (plane.substr(1) == plane.substr(0, plane.size() - 1)) {
    Put(out, PlaneForm::kConstant);
    out += plane.front();
    return;
  }
  thread_local std::string packed;
  packed.resize(std::max(packed.size(), ZSTD_compressBound(plane.size())));
  const size_t size = one_of_several && IsNoise(plane)
                          ? plane.size()
                          : ZSTD_compress2(Compressor(one_of_several), packed.data(), packed.size(),
                                           plane.data(), plane.size());
  const bool smaller = ZSTD_isError(size) == 0 && size < plane.size();
  Put(out, smaller ? PlaneForm::kZstd : PlaneForm::kPlain);
  out += smaller ? std::string_view(packed.data(), size) : plane;
}

bool GetPlane(ByteReader& reader, char* plane, size_t size) {
  switch (reader.Get<PlaneForm>()) {
    case PlaneForm::kConstant:
      std::memset(plane, reader.Get<char>(), size);
      return reader.ok();
    case PlaneForm::kPlain:
      return reader.Take(size).copy(plane, size) == size;
    case PlaneForm::kZstd: {
      // An error code is a huge size, which Take refuses.
      const std::string_view frame =
          reader.Take(ZSTD_findFrameCompressedSize(reader.rest().data(), reader.rest().size()));
      return ZSTD_decompressDCtx(Decompressor(), plane, size, frame.data(), frame.size()) == size;
    }
  }
  return false;
}

// With the width a constant, the compiler vectorises these loops.
template <size_t kWidth>
[[gnu::always_inline]] inline void TransposeAs(bool split, const char* __restrict from,
                                               char* __restrict to, size_t count) {
  if (split) {
    for (size_t i = 0; i < count; ++i) {
      for (size_t k = 0; k < kWidth; ++k) to[k * count + i] = from[i * kWidth + k];
    }
  } else {
    for (size_t i = 0; i < count; ++i) {
      for (size_t k = 0; k < kWidth; ++k) to[i * kWidth + k] = from[k * count + i];
    }
  }
}

// The loader picks the version that suits the processor, before a sanitizer could be ready.
#if defined(__x86_64__) && !defined(TRACKD_SANITIZED)
[[gnu::target_clones("avx2", "default")]]
#endif
void Transpose(bool split, size_t width, const char* from, char* to, size_t count) {
  if (width == 1) TransposeAs<1>(split, from, to, count);
  if (width == 2) TransposeAs<2>(split, from, to, count);
  if (width == 4) TransposeAs<4>(split, from, to, count);
  if (width == 8) TransposeAs<8>(split, from, to, count);
}

char* Scratch(size_t size) {
  thread_local std::string scratch;
  scratch.resize(std::max(scratch.size(), size));
  return scratch.data();
}

}  // namespace

void CompressPlanes(std::string_view bytes, size_t width, std::string& out) {
  const size_t count = bytes.size() / width;
  char* planes = Scratch(bytes.size());
  Transpose(/*split=*/true, width, bytes.data(), planes, count);
  for (size_t k = 0; k < width && count > 0; ++k) {
    PutPlane({planes + k * count, count}, width > 1, out);
  }
  out += bytes.substr(count * width);
}

Status DecompressPlanes(std::string_view& input, size_t width, char* out, size_t size) {
  if (!std::has_single_bit(width) || width > 8)
    return Damaged("compressed data has an unknown width of {}", width);
  const size_t count = size / width;
  char* planes = Scratch(size);
  ByteReader reader(input);
  for (size_t k = 0; k < width && count > 0; ++k) {
    if (!GetPlane(reader, planes + k * count, count)) return Damaged("compressed data is damaged");
  }
  Transpose(/*split=*/false, width, planes, out, count);
  reader.Take(size % width).copy(out + count * width, size % width);
  if (!reader.ok()) return Damaged("compressed data is cut short");
  input = reader.rest();
  return OkStatus();
}

}  // namespace trackd
