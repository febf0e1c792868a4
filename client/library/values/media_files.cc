#include "client/library/values/media_files.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <array>
#include <memory>

#include "base/bytes.h"

namespace trackd {
namespace {

void AppendChunk(std::string_view type, std::string_view data, std::string& png) {
  Put(png, htobe32(static_cast<uint32_t>(data.size())));
  const size_t begin = png.size();
  png.append(type).append(data);
  Put(png, htobe32(crc32_gzip_refl(0, reinterpret_cast<const uint8_t*>(&png[begin]),
                                   png.size() - begin)));
}

// Each row as its difference from the one above.
std::vector<uint8_t> FilterRows(const Picture& picture) {
  constexpr uint8_t kUp = 2;
  const size_t size = picture.width * picture.channels;
  std::vector<uint8_t> rows(picture.height * (size + 1), kUp);
  const std::vector<uint8_t> zeros(size);
  for (size_t y = 0; y < picture.height; ++y) {
    const uint8_t* row = &picture.pixels[y * size];
    std::transform(row, row + size, y == 0 ? zeros.data() : row - size, &rows[y * (size + 1) + 1],
                   std::minus<uint8_t>());
  }
  return rows;
}

StatusOr<std::string> Deflate(std::vector<uint8_t> plain) {
  std::vector<uint8_t> scratch(ISAL_DEF_LVL1_DEFAULT);
  // What does not shrink is stored, with 5 bytes for each 64 KiB.
  std::string deflated(plain.size() + plain.size() / 1000 + 1024, '\0');
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->level = 1;
  stream->level_buf = scratch.data();
  stream->level_buf_size = static_cast<uint32_t>(scratch.size());
  stream->gzip_flag = IGZIP_ZLIB;
  stream->end_of_stream = 1;
  stream->next_in = plain.data();
  stream->avail_in = static_cast<uint32_t>(plain.size());
  stream->next_out = reinterpret_cast<uint8_t*>(deflated.data());
  stream->avail_out = static_cast<uint32_t>(deflated.size());
  if (plain.size() > INT32_MAX || isal_deflate_stateless(stream.get()) != COMP_OK)
    return Invalid("the image is too large; scale it down");
  deflated.resize(stream->total_out);
  return deflated;
}

}  // namespace

StatusOr<std::string> EncodePng(const Picture& picture) {
  constexpr std::array<uint8_t, 4> kColorTypes = {0, 4, 2, 6};
  ASSIGN_OR_RETURN(const std::string data, Deflate(FilterRows(picture)));
  std::string header;
  Put(header, htobe32(static_cast<uint32_t>(picture.width)));
  Put(header, htobe32(static_cast<uint32_t>(picture.height)));
  Put<uint8_t>(header, 8);
  Put(header, kColorTypes.at(picture.channels - 1));
  header.append(3, '\0');  // The only compression and filter method, and no interlacing.

  std::string png = "\x89PNG\r\n\x1A\n";
  AppendChunk("IHDR", header, png);
  AppendChunk("IDAT", data, png);
  AppendChunk("IEND", "", png);
  return png;
}

bool IsImageFile(std::string_view contents) {
  return contents.starts_with("\x89PNG") || contents.starts_with("\xFF\xD8") ||
         contents.starts_with("GIF8");
}

std::string EncodeWav(std::span<const int16_t> samples, uint16_t channels, uint32_t sample_rate) {
  const auto frame_bytes = static_cast<uint16_t>(channels * sizeof(int16_t));
  std::string format;
  Put<uint16_t>(format, 1);  // PCM.
  Put(format, channels);
  Put(format, sample_rate);
  Put<uint32_t>(format, sample_rate * frame_bytes);
  Put(format, frame_bytes);
  Put<uint16_t>(format, 16);

  std::string chunks = "WAVEfmt ";
  PutSized(chunks, format);
  chunks += "data";
  PutSized(chunks, AsBytes(samples));
  std::string wav = "RIFF";
  PutSized(wav, chunks);
  return wav;
}

}  // namespace trackd
