// Types for values that are not scalars. Experiment logs them, and StoredExperiment returns them.

#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#pragma GCC visibility push(default)
namespace trackd {

// Returns NumPy's name for a numeric C++ type.
template <typename T>
  requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
std::string TypeName() {
  if (std::is_same_v<T, bool>) return "bool";
  const std::string bits = std::to_string(8 * sizeof(T));
  if (std::is_floating_point_v<T>) return "float" + bits;
  return (std::is_signed_v<T> ? "int" : "uint") + bits;
}

// A view of an array in row-major order. It does not own its elements.
struct ArrayView {
  ArrayView() = default;
  // Views a vector, an array or a span. Without `axes`, the shape has one axis.
  template <std::ranges::contiguous_range Numbers>
  // NOLINTNEXTLINE(google-explicit-constructor)
  ArrayView(const Numbers& numbers, std::vector<int64_t> axes = {})
      : type(TypeName<std::ranges::range_value_t<Numbers>>()),
        shape(axes.empty() ? std::vector<int64_t>{std::ranges::ssize(numbers)} : std::move(axes)),
        bytes(std::as_bytes(std::span(numbers))) {}

  // A result of TypeName, or "float16", "complex64" or "complex128". Empty if there is no array.
  std::string type;
  std::vector<int64_t> shape;
  std::span<const std::byte> bytes;
};

struct ImageOptions {
  // One letter for each axis: H, W, and optionally C (1 to 4 channels) and N (a batch, which
  // becomes a grid). Default: the first of HW, HWC, CHW, NHWC, NCHW and NHW that fits.
  std::string layout{};
  // The values for black and white. Default: 0 to 1 for floats and bool, and 0 to 255 for integers.
  // If some values are outside that range, the lowest and the highest value are used instead.
  std::optional<std::pair<double, double>> range{};
  // Stored with the image by LogImage. Other functions ignore it.
  std::string caption{};
};

// The contents of a PNG, JPEG or GIF file.
struct ImageFile {
  // Encodes pixels as LogImage does. Throws Error if they do not form an image.
  static ImageFile FromPixels(const ArrayView& pixels, const ImageOptions& options = {});

  bool operator==(const ImageFile&) const = default;

  std::string contents;
};

// Returns the format of a video file, judged by its first bytes: "mp4", "mov", "webm", "mkv",
// "avi", "ogg" or "gif". Returns an empty text for any other format.
std::string_view VideoFormat(std::string_view contents);

struct Table {
  // std::monostate is an empty cell. The cells of a column may have different types.
  using Cell = std::variant<std::monostate, bool, int64_t, double, std::string, ImageFile>;

  bool operator==(const Table&) const = default;

  // At least one. The names must be distinct, and not empty.
  std::vector<std::string> columns{};
  // Each row has one cell for each column.
  std::vector<std::vector<Cell>> rows{};
};

struct EmbeddingOptions {
  // One label for each vector. With `label_names`, each vector has one label for each name, and the
  // labels of one vector are adjacent.
  std::vector<std::string> labels{};
  std::vector<std::string> label_names{};
  // A batch with a picture for each vector.
  ArrayView images{};
  ImageOptions image_options{};
};

struct PrCurveOptions {
  // The number of thresholds, which are evenly spaced from 0 to 1.
  int thresholds = 127;
  // One for each prediction. Default: all 1.
  ArrayView weights{};
};

// A series that is not scalar.
struct ValueSeries {
  std::string tag;
  std::string mode;
  int rank = 0;
  // As in StoredValue.
  std::string kind;
  int64_t count = 0;
  int64_t last_step = 0;
};

struct StoredValue {
  int64_t step = 0;
  double wall_time = 0;
  // "histogram", "image", "text", "audio", "embedding", "pr_curve", "array", "table" or "video";
  // "other" if it is malformed.
  std::string kind;

  // The value's array, described as in ArrayView. Its layout depends on the kind:
  //   histogram  float64, a row for each bucket: left edge, right edge, count
  //   pr_curve   float32, a column for each threshold: true and false positives, true and false
  //              negatives, precision, recall
  //   embedding  float32, a row for each vector
  std::string type;
  std::vector<int64_t> shape;
  std::string bytes;
  // Returns the array's elements, or an empty vector if T is not its type.
  template <typename T>
  std::vector<T> Elements() const {
    std::vector<T> elements(type == TypeName<T>() ? bytes.size() / sizeof(T) : 0);
    bytes.copy(reinterpret_cast<char*>(elements.data()), elements.size() * sizeof(T));
    return elements;
  }

  // The contents of image, sound or video files, such as PNG or WAV. For an embedding, its sprite.
  std::vector<std::string> files;
  // For an embedding, its labels.
  std::vector<std::string> texts;
  std::vector<std::string> label_names;
  // For images and videos, one for each file. A file without a caption has an empty one.
  std::vector<std::string> captions;
  Table table;
};

}  // namespace trackd
#pragma GCC visibility pop
