#pragma once

#include <span>
#include <string>

#include "client/library/values/picture.h"

namespace trackd {

// The files that browsers show and play. They are made in the training process, so speed comes
// before size.

StatusOr<std::string> EncodePng(const Picture& picture);

// `samples` has each frame's channels together.
std::string EncodeWav(std::span<const int16_t> samples, uint16_t channels, uint32_t sample_rate);

}  // namespace trackd
