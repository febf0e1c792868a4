#pragma once

#include <vector>

#include "base/status.h"
#include "trackd/values.h"

namespace trackd {

// Arrays of any layout and type as pictures of 8 bits a channel.

struct Picture {
  size_t width = 0;
  size_t height = 0;
  // Grey, grey and alpha, RGB, or RGBA.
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
