#pragma once

#include <vector>

#include "base/status.h"
#include "trackd/values.h"

namespace trackd {

// Converts arrays of any layout and type to pictures with 8 bits per channel.

struct Picture {
  size_t width = 0;
  size_t height = 0;
  // 1 for grey, 2 for grey and alpha, 3 for RGB, or 4 for RGBA.
  size_t channels = 0;
  // Row by row.
  std::vector<uint8_t> pixels;
};

// A batch becomes a grid, 8 pictures wide.
StatusOr<Picture> ToPicture(const ArrayView& array, const ImageOptions& options);

// A square grid of `count` pictures, as TensorBoard's projector takes it.
struct Sprite {
  Picture grid;
  size_t picture_width = 0;
  size_t picture_height = 0;
};
StatusOr<Sprite> ToSprite(const ArrayView& batch, const ImageOptions& options, size_t count);

}  // namespace trackd
