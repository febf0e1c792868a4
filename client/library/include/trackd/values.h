// Values that are not scalars: what Experiment takes, and what StoredExperiment gives back.

#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)
namespace trackd {

// NumPy's name for a C++ type of number.
template <typename T>
  requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
std::string TypeName() {
  if (std::is_same_v<T, bool>) return "bool";
  const std::string bits = std::to_string(8 * sizeof(T));
  if (std::is_floating_point_v<T>) return "float" + bits;
  return (std::is_signed_v<T> ? "int" : "uint") + bits;
}

// An array whose last axis changes fastest. It does not own its elements.
struct ArrayView {
  ArrayView() = default;
  // Of a vector, an array or a span. Without a shape it has one axis.
  template <std::ranges::contiguous_range Numbers>
  // NOLINTNEXTLINE(google-explicit-constructor)
  ArrayView(const Numbers& numbers, std::vector<int64_t> axes = {})
      : type(TypeName<std::ranges::range_value_t<Numbers>>()),
        shape(axes.empty() ? std::vector<int64_t>{std::ranges::ssize(numbers)} : std::move(axes)),
        bytes(std::as_bytes(std::span(numbers))) {}

  // As from TypeName, or "float16", "complex64" or "complex128". Empty for no array.
  std::string type;
  std::vector<int64_t> shape;
  std::span<const std::byte> bytes;
};

struct ImageOptions {
  // A letter for each axis: H, W, and maybe C for 1 to 4 channels and N for a batch, which becomes
  // a grid. Default: whichever of HW, HWC, CHW, NHWC, NCHW and NHW fits first.
  std::string layout{};
  // The values for black and white. Default: 0 to 1 for floats and bool, and 0 to 255 for integers;
  // but the lowest and highest value if some lie outside.
  std::optional<std::pair<double, double>> range{};
};

struct EmbeddingOptions {
  // One for each vector; or, with `label_names`, one for each name, vector by vector.
  std::vector<std::string> labels{};
  std::vector<std::string> label_names{};
  // A batch with a picture for each vector.
  ArrayView images{};
  ImageOptions image_options{};
};

struct PrCurveOptions {
  // Evenly spaced from 0 to 1.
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
  // "histogram", "image", "text", "audio", "embedding", "pr_curve" or "array"; "other" if it is
  // malformed.
  std::string kind;

  // Its array, as in ArrayView.
  //   histogram  float64, a row for each bucket: left edge, right edge, count
  //   pr_curve   float32, a column for each threshold: true and false positives, true and false
  //              negatives, precision, recall
  //   embedding  float32, a row for each vector
  std::string type;
  std::vector<int64_t> shape;
  std::string bytes;
  // Empty unless T is its type.
  template <typename T>
  std::vector<T> Elements() const {
    std::vector<T> elements(type == TypeName<T>() ? bytes.size() / sizeof(T) : 0);
    bytes.copy(reinterpret_cast<char*>(elements.data()), elements.size() * sizeof(T));
    return elements;
  }

  // The contents of image or sound files, such as PNG or WAV. For an embedding, its sprite.
  std::vector<std::string> files;
  // For an embedding, its labels.
  std::vector<std::string> texts;
  std::vector<std::string> label_names;
};

}  // namespace trackd
#pragma GCC visibility pop
