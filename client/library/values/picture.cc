#include "client/library/values/picture.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "client/library/values/numbers.h"

namespace trackd {
namespace {

constexpr std::string_view kWhat = "the pixels";
constexpr size_t kGridColumns = 8;
// What browsers take as a texture.
constexpr size_t kLargestSprite = 8192;

struct Axis {
  size_t size = 1;
  size_t stride = 0;
};

struct Axes {
  Axis batch, height, width, channels;
};

std::string GuessLayout(std::span<const int64_t> shape, bool is_batch) {
  const auto are_channels = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
  if (shape.size() == 2) return "HW";
  if (shape.size() == 4) return are_channels(shape[3]) ? "NHWC" : "NCHW";
  if (shape.size() != 3) return "";
  if (is_batch) return "NHW";
  if (are_channels(shape[2])) return "HWC";
  return are_channels(shape[0]) ? "CHW" : "NHW";
}

StatusOr<Axes> FindAxes(const ArrayView& array, std::string layout, bool is_batch) {
  RETURN_IF_ERROR(CheckArray(kWhat, array).status());
  if (layout.empty()) layout = GuessLayout(array.shape, is_batch);
  Axes axes;
  const std::array<Axis*, 4> by_letter = {&axes.batch, &axes.height, &axes.width, &axes.channels};
  bool fits = layout.size() == array.shape.size() && !array.bytes.empty();
  for (size_t i = layout.size(), stride = 1; fits && i-- > 0; stride *= array.shape[i]) {
    const size_t letter = std::string_view("NHWC").find(static_cast<char>(std::toupper(layout[i])));
    fits = letter != std::string_view::npos && by_letter[letter]->stride == 0;
    if (fits) *by_letter[letter] = {static_cast<size_t>(array.shape[i]), stride};
  }
  if (fits && axes.height.stride > 0 && axes.width.stride > 0 && axes.channels.size <= 4)
    return axes;
  return Invalid(
      R"(the shape {} is no image{}; give a layout such as "HWC" or "NCHW", with 1 to 4 channels)",
      ShapeText(array), layout.empty() ? "" : " of layout " + Quoted(layout));
}

// The elements as 0 to 255, in their order.
StatusOr<std::vector<uint8_t>> ToLevels(const ArrayView& array, const ImageOptions& options) {
  if (array.type == "uint8" && !options.range) {
    const auto* data = reinterpret_cast<const uint8_t*>(array.bytes.data());
    return std::vector(data, data + array.bytes.size());
  }
  const bool is_integer = array.type.find("int") != std::string::npos;
  double black = 0;
  double white = 0;
  std::tie(black, white) = options.range.value_or(std::pair(0.0, is_integer ? 255.0 : 1.0));
  if (!options.range) {
    ASSIGN_OR_RETURN(const NumberRange range, FindRange(kWhat, array));
    if ((range.low < black || range.high > white) && range.low < range.high)
      std::tie(black, white) = std::pair(range.low, range.high);
  }
  const double scale = 255 / (white - black);
  std::vector<uint8_t> levels(*CountElements(array.shape));
  uint8_t* out = levels.data();
  RETURN_IF_ERROR(VisitNumbers(kWhat, array, [&](std::span<const double> some) {
    for (const double number : some) {
      const double level = (number - black) * scale + 0.5;
      *out++ = level > 0 ? static_cast<uint8_t>(std::min(level, 255.0)) : 0;  // NaN is black.
    }
  }));
  return levels;
}

StatusOr<Picture> ToGrid(const ArrayView& array, const ImageOptions& options, const Axes& axes,
                         size_t columns, size_t rows) {
  ASSIGN_OR_RETURN(const std::vector<uint8_t> levels, ToLevels(array, options));
  const auto [batch, height, width, channels] = axes;
  Picture grid{columns * width.size, rows * height.size, channels.size};
  grid.pixels.resize(grid.width * grid.height * grid.channels);
  for (size_t n = 0; n < batch.size; ++n) {
    for (size_t y = 0; y < height.size; ++y) {
      const uint8_t* in = &levels[n * batch.stride + y * height.stride];
      const size_t first = (n / columns * height.size + y) * grid.width + n % columns * width.size;
      uint8_t* out = &grid.pixels[first * grid.channels];
      for (size_t x = 0; x < width.size; ++x) {
        for (size_t c = 0; c < channels.size; ++c)
          *out++ = in[x * width.stride + c * channels.stride];
      }
    }
  }
  return grid;
}

}  // namespace

StatusOr<Picture> ToPicture(const ArrayView& array, const ImageOptions& options) {
  ASSIGN_OR_RETURN(const Axes axes, FindAxes(array, options.layout, /*is_batch=*/false));
  const size_t columns = std::min(axes.batch.size, kGridColumns);
  return ToGrid(array, options, axes, columns, (axes.batch.size + columns - 1) / columns);
}

StatusOr<Sprite> ToSprite(const ArrayView& batch, const ImageOptions& options, size_t count) {
  ASSIGN_OR_RETURN(const Axes axes, FindAxes(batch, options.layout, /*is_batch=*/true));
  if (axes.batch.size != count)
    return Invalid("there are {} vectors, but {} images", count, axes.batch.size);
  const auto side = static_cast<size_t>(std::ceil(std::sqrt(count)));
  if (side * std::max(axes.width.size, axes.height.size) > kLargestSprite)
    return Invalid("the images are too large for TensorBoard; scale them to {0} by {0} pixels",
                   kLargestSprite / side);
  ASSIGN_OR_RETURN(Picture grid, ToGrid(batch, options, axes, side, side));
  return Sprite{std::move(grid), axes.width.size, axes.height.size};
}

}  // namespace trackd
