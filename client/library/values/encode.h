#pragma once

#include <span>
#include <string>

#include "base/status.h"
#include "trackd/values.h"

namespace trackd {

// Encodes values in the wire format of proto/trackd/tb/event.proto, without loading protobuf.
// trackd.h describes the arguments. InvalidArgument names the mistake.

// A sample is a text, an image, a sound or a video. A step may have several samples of a tag. Other
// values are measurements, like scalars, and have the kind kNone.
enum class SampleKind : uint8_t { kNone, kText, kImage, kSound, kVideo };

// What is needed to repeat a text or an image in a later value.
struct Sample {
  // The text, or the image's file.
  std::string contents{};
  std::string caption{};
};

// A tb.Value without its tag.
struct EncodedValue {
  std::string fields;
  // A warning for the user. The value is still logged.
  std::string remark{};
  SampleKind kind = SampleKind::kNone;
  Sample sample{};
};

StatusOr<EncodedValue> EncodeHistogram(const ArrayView& values, int buckets);
StatusOr<EncodedValue> EncodeBuckets(const ArrayView& edges, const ArrayView& counts);
StatusOr<EncodedValue> EncodeImage(const ArrayView& pixels, const ImageOptions& options);
StatusOr<EncodedValue> EncodeImageFile(std::string_view contents, std::string_view caption);
StatusOr<EncodedValue> EncodeVideo(std::string_view contents, std::string_view caption);
StatusOr<EncodedValue> EncodeTable(Table table);
StatusOr<EncodedValue> EncodeText(std::string_view text);
StatusOr<EncodedValue> EncodeAudio(const ArrayView& samples, int sample_rate);
StatusOr<EncodedValue> EncodeEmbedding(const ArrayView& vectors, const EmbeddingOptions& options);
StatusOr<EncodedValue> EncodePrCurve(const ArrayView& labels, const ArrayView& predictions,
                                     const PrCurveOptions& options);
StatusOr<EncodedValue> EncodePrTable(const ArrayView& table);
StatusOr<EncodedValue> EncodeArray(const ArrayView& array);

// Both combine the `sample` fields of several values into one value.
EncodedValue JoinTexts(std::span<const Sample> texts);
EncodedValue JoinImages(std::span<const Sample> images);

// Returns a serialized tb.Event.
std::string EncodeEvent(std::string_view tag, int64_t step, double wall_time,
                        const EncodedValue& value);

}  // namespace trackd
