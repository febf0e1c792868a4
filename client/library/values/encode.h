#pragma once

#include <span>
#include <string>

#include "base/status.h"
#include "trackd/values.h"

namespace trackd {

// Writes values in the wire format of proto/trackd/tb/event.proto, without loading protobuf.
// trackd.h says what each takes. InvalidArgument names the mistake.

// The values of which a step may have several. The others are measurements, like scalars.
enum class SampleKind : uint8_t { kNone, kText, kImage, kSound };

// A tb.Value without its tag.
struct EncodedValue {
  std::string fields;
  // What the user should hear, though the value is logged.
  std::string remark{};
  SampleKind kind = SampleKind::kNone;
  // The text, or the image's file.
  std::string sample{};
};

StatusOr<EncodedValue> EncodeHistogram(const ArrayView& values, int buckets);
StatusOr<EncodedValue> EncodeBuckets(const ArrayView& edges, const ArrayView& counts);
StatusOr<EncodedValue> EncodeImage(const ArrayView& pixels, const ImageOptions& options);
StatusOr<EncodedValue> EncodeImageFile(std::string_view contents);
StatusOr<EncodedValue> EncodeText(std::string_view text);
StatusOr<EncodedValue> EncodeAudio(const ArrayView& samples, int sample_rate);
StatusOr<EncodedValue> EncodeEmbedding(const ArrayView& vectors, const EmbeddingOptions& options);
StatusOr<EncodedValue> EncodePrCurve(const ArrayView& labels, const ArrayView& predictions,
                                     const PrCurveOptions& options);
StatusOr<EncodedValue> EncodePrTable(const ArrayView& table);
StatusOr<EncodedValue> EncodeArray(const ArrayView& array);

// One value with the `sample` of several.
EncodedValue JoinTexts(std::span<const std::string> texts);
EncodedValue JoinImages(std::span<const std::string> files);

// A tb.Event.
std::string EncodeEvent(std::string_view tag, int64_t step, double wall_time,
                        const EncodedValue& value);

}  // namespace trackd
