#pragma once

#include <span>
#include <string>

#include "client/library/values/picture.h"

namespace trackd {

// Encodes PNG and WAV files. This runs in the training process, so speed matters more than size.

StatusOr<std::string> EncodePng(const Picture& picture);

// Whether the contents start like a PNG, JPEG or GIF file.
bool IsImageFile(std::string_view contents);

// The channels in `samples` are interleaved.
std::string EncodeWav(std::span<const int16_t> samples, uint16_t channels, uint32_t sample_rate);

}  // namespace trackd
