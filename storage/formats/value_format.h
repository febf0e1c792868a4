#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace trackd {

// What the library, which has no protobuf, and the readers of event files must agree on.

// The plugin that a value's metadata names. The last three have no tab in TensorBoard.
inline constexpr std::string_view kHistogramPlugin = "histograms";
inline constexpr std::string_view kImagePlugin = "images";
inline constexpr std::string_view kTextPlugin = "text";
inline constexpr std::string_view kAudioPlugin = "audio";
inline constexpr std::string_view kPrCurvePlugin = "pr_curves";
inline constexpr std::string_view kArrayPlugin = "tensor";
inline constexpr std::string_view kEmbeddingPlugin = "trackd_embedding";
inline constexpr std::string_view kVideoPlugin = "trackd_video";

// Fields that trackd adds to TensorBoard's message Value. They are unknown to tb.Value on purpose:
// the export drops unknown fields, so they never reach it.
// Repeated UTF-8 text, one for each image or video.
inline constexpr uint32_t kCaptionField = 1001;
// A v1.Table. The value itself is a text that shows the table.
inline constexpr uint32_t kTableField = 1002;
// The contents of a video file.
inline constexpr uint32_t kVideoField = 1003;

struct TensorType {
  // As in an event file.
  int32_t number;
  // As in NumPy.
  std::string_view name;
  size_t size;
};

inline constexpr int32_t kStringTensor = 7;
inline constexpr auto kTensorTypes = std::to_array<TensorType>({{1, "float32", 4},
                                                                {2, "float64", 8},
                                                                {3, "int32", 4},
                                                                {4, "uint8", 1},
                                                                {5, "int16", 2},
                                                                {6, "int8", 1},
                                                                {8, "complex64", 8},
                                                                {9, "int64", 8},
                                                                {10, "bool", 1},
                                                                {17, "uint16", 2},
                                                                {18, "complex128", 16},
                                                                {19, "float16", 2},
                                                                {22, "uint32", 4},
                                                                {23, "uint64", 8}});

// Both are null if there is no such type of number.
inline const TensorType* FindTensorType(int32_t number) {
  const auto* found = std::ranges::find(kTensorTypes, number, &TensorType::number);
  return found == kTensorTypes.end() ? nullptr : found;
}
inline const TensorType* FindTensorType(std::string_view name) {
  const auto* found = std::ranges::find(kTensorTypes, name, &TensorType::name);
  return found == kTensorTypes.end() ? nullptr : found;
}

// The number of elements in an array of this shape. Returns nothing if an axis is negative, or if
// the number is absurdly large.
inline std::optional<size_t> CountElements(std::span<const int64_t> shape) {
  constexpr int64_t kMost = int64_t{1} << 48;
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0 || (size > 0 && count > kMost / size)) return std::nullopt;
    count *= size;
  }
  return count;
}

}  // namespace trackd
