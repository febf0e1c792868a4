#include "client/library/values/encode.h"

#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <cmath>

#include "base/bytes.h"
#include "base/text.h"
#include "client/library/values/media_files.h"
#include "client/library/values/numbers.h"
#include "client/library/values/picture.h"
#include "client/library/values/statistics.h"
#include "client/library/values/table.h"
#include "client/library/values/table_html.h"
#include "client/spool/known_secrets.h"
#include "storage/formats/video_format.h"

namespace trackd {
namespace {

using protozero::pbf_writer;

// The server holds a few copies of a value while it indexes and exports it.
constexpr int64_t kMaxValueBytes = 256 << 20;

// The numbers of fields, by message.
enum EventField : uint8_t { kWallTime = 1, kStep = 2, kSummary = 5 };
enum SummaryField : uint8_t { kValue = 1 };
enum ValueField : uint8_t { kTag = 1, kObsolete = 3, kImage = 4, kTensor = 8, kMetadata = 9 };
enum MetadataField : uint8_t { kPluginData = 1 };
enum PluginField : uint8_t { kPluginName = 1, kPluginContent = 2 };
enum AudioPluginField : uint8_t { kEncoding = 2 };
enum PrPluginField : uint8_t { kThresholds = 2 };
enum ImageField : uint8_t { kHeight = 1, kWidth = 2, kColorspace = 3, kImageFile = 4 };

enum TensorField : uint8_t { kType = 1, kShape = 2, kContent = 4, kStrings = 8 };
enum ShapeField : uint8_t { kAxis = 2 };
enum AxisField : uint8_t { kSize = 1 };
enum EmbeddingField : uint8_t {
  kRows = 1,
  kColumns,
  kVectors,
  kLabelNames,
  kLabels,
  kSprite,
  kPictureWidth,
  kPictureHeight
};

Status CheckSize(size_t bytes) {
  if (bytes <= kMaxValueBytes) return OkStatus();
  return Invalid("it is larger than {}; log a part of it, or save it with log_file",
                 HumanSize(kMaxValueBytes));
}

void AddBytes(pbf_writer& message, protozero::pbf_tag_type field, std::string_view bytes) {
  message.add_bytes(field, bytes.data(), bytes.size());
}

void AddMetadata(pbf_writer& value, std::string_view plugin, std::string_view content) {
  pbf_writer metadata(value, kMetadata);
  pbf_writer plugin_data(metadata, kPluginData);
  AddBytes(plugin_data, kPluginName, plugin);
  if (!content.empty()) AddBytes(plugin_data, kPluginContent, content);
}

// `contents` has the bytes of all numbers, or each string.
EncodedValue TensorOf(std::string_view plugin, int32_t type, std::span<const int64_t> shape,
                      std::span<const std::string_view> contents, std::string_view plugin_content) {
  EncodedValue encoded;
  pbf_writer value(encoded.fields);
  AddMetadata(value, plugin, plugin_content);
  std::string axes;
  for (const int64_t size : shape) {
    pbf_writer message(axes);
    pbf_writer(message, kAxis).add_int64(kSize, size);
  }
  {
    pbf_writer tensor(value, kTensor);
    tensor.add_int32(kType, type);
    AddBytes(tensor, kShape, axes);
    for (const std::string_view bytes : contents)
      AddBytes(tensor, type == kStringTensor ? kStrings : kContent, bytes);
  }
  return encoded;
}

StatusOr<EncodedValue> TensorValue(std::string_view plugin, int32_t type,
                                   std::span<const int64_t> shape, std::string_view bytes,
                                   std::string_view plugin_content = "") {
  RETURN_IF_ERROR(CheckSize(bytes.size()));
  return TensorOf(plugin, type, shape, {&bytes, 1}, plugin_content);
}

EncodedValue StringsValue(std::string_view plugin, const std::vector<std::string_view>& strings) {
  return TensorOf(plugin, kStringTensor, std::array<int64_t, 1>{std::ssize(strings)}, strings, "");
}

StatusOr<EncodedValue> NumbersValue(std::string_view plugin, const ArrayView& array,
                                    std::string_view plugin_content = "") {
  ASSIGN_OR_RETURN(const TensorType* type, CheckArray("the elements", array));
  return TensorValue(plugin, type->number, array.shape,
                     {reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size()},
                     plugin_content);
}

StatusOr<EncodedValue> BucketsValue(const std::vector<double>& rows) {
  return NumbersValue(kHistogramPlugin,
                      {rows, {static_cast<int64_t>(rows.size() / kBucketColumns), kBucketColumns}});
}

StatusOr<EncodedValue> PrValue(const std::vector<float>& table) {
  const size_t thresholds = table.size() / kPrRows;
  std::string content;
  pbf_writer(content).add_uint32(kThresholds, static_cast<uint32_t>(thresholds));
  return NumbersValue(kPrCurvePlugin, {table, {kPrRows, static_cast<int64_t>(thresholds)}},
                      content);
}

Status AddCaption(std::string_view caption, EncodedValue& encoded) {
  if (caption.empty()) return OkStatus();
  RETURN_IF_ERROR(CheckSize(encoded.fields.size() + caption.size()));
  encoded.sample.caption = WithoutSecrets(ToUtf8(caption));
  pbf_writer(encoded.fields).add_bytes(kCaptionField, encoded.sample.caption);
  return OkStatus();
}

// TensorBoard takes the size from the file itself, so `picture` may be empty.
StatusOr<EncodedValue> ImageValue(std::string_view file, const Picture& picture,
                                  std::string_view caption) {
  RETURN_IF_ERROR(CheckSize(file.size()));
  EncodedValue encoded{.fields = "", .kind = SampleKind::kImage, .sample = {std::string(file)}};
  pbf_writer value(encoded.fields);
  {
    pbf_writer image(value, kImage);
    image.add_int32(kHeight, static_cast<int32_t>(picture.height));
    image.add_int32(kWidth, static_cast<int32_t>(picture.width));
    image.add_int32(kColorspace, static_cast<int32_t>(picture.channels));
    AddBytes(image, kImageFile, file);
  }
  RETURN_IF_ERROR(AddCaption(caption, encoded));
  return encoded;
}

Status AddLabels(const EmbeddingOptions& options, size_t rows, pbf_writer& embedding) {
  if (options.labels.empty()) return OkStatus();
  const size_t columns = std::max<size_t>(options.label_names.size(), 1);
  if (options.labels.size() != rows * columns)
    return Invalid("there are {} vectors, but {} labels in {} column(s)", rows,
                   options.labels.size(), columns);
  if (columns > 1) {
    for (const std::string& name : options.label_names) AddBytes(embedding, kLabelNames, name);
  }
  for (const std::string& label : options.labels) AddBytes(embedding, kLabels, label);
  return OkStatus();
}

Status AddSprite(const EmbeddingOptions& options, size_t rows, pbf_writer& embedding) {
  if (options.images.type.empty()) return OkStatus();
  ASSIGN_OR_RETURN(const Sprite sprite, ToSprite(options.images, options.image_options, rows));
  ASSIGN_OR_RETURN(const std::string png, EncodePng(sprite.grid));
  AddBytes(embedding, kSprite, png);
  embedding.add_uint32(kPictureWidth, static_cast<uint32_t>(sprite.picture_width));
  embedding.add_uint32(kPictureHeight, static_cast<uint32_t>(sprite.picture_height));
  return OkStatus();
}

}  // namespace

StatusOr<EncodedValue> EncodeHistogram(const ArrayView& values, int buckets) {
  ASSIGN_OR_RETURN(const std::vector<double> rows, CountIntoBuckets(values, buckets));
  if (rows.empty()) return Invalid("it has no finite value");
  ASSIGN_OR_RETURN(EncodedValue encoded, BucketsValue(rows));
  double counted = 0;
  for (size_t i = kBucketColumns - 1; i < rows.size(); i += kBucketColumns) counted += rows[i];
  if (counted < static_cast<double>(*CountElements(values.shape)))
    encoded.remark = "has values that are not finite, which its histogram leaves out";
  return encoded;
}

StatusOr<EncodedValue> EncodeBuckets(const ArrayView& edges, const ArrayView& counts) {
  ASSIGN_OR_RETURN(const std::vector<double> rows, ToBuckets(edges, counts));
  return BucketsValue(rows);
}

StatusOr<EncodedValue> EncodeImage(const ArrayView& pixels, const ImageOptions& options) {
  ASSIGN_OR_RETURN(const Picture picture, ToPicture(pixels, options));
  ASSIGN_OR_RETURN(const std::string png, EncodePng(picture));
  return ImageValue(png, picture, options.caption);
}

StatusOr<EncodedValue> EncodeImageFile(std::string_view contents, std::string_view caption) {
  if (!IsImageFile(contents))
    return Invalid("it is not a PNG, JPEG or GIF file; convert it, or give its pixels");
  return ImageValue(contents, {}, caption);
}

StatusOr<EncodedValue> EncodeVideo(std::string_view contents, std::string_view caption) {
  if (contents.empty()) return Invalid("the video file is empty; log it once it is written");
  RETURN_IF_ERROR(CheckSize(contents.size()));
  EncodedValue encoded{.fields = "", .kind = SampleKind::kVideo};
  pbf_writer value(encoded.fields);
  AddMetadata(value, kVideoPlugin, "");
  // Under a tag that began with another kind, TensorBoard would show a value without a payload.
  AddBytes(value, kObsolete, "");
  AddBytes(value, kVideoField, contents);
  RETURN_IF_ERROR(AddCaption(caption, encoded));
  if (RecogniseVideo(contents).empty())
    encoded.remark = "is stored, but is not in a known video format such as MP4, WebM or GIF";
  return encoded;
}

StatusOr<EncodedValue> EncodeTable(Table table) {
  RETURN_IF_ERROR(CleanTable(table));
  const std::string bytes = SerializeTable(table);
  RETURN_IF_ERROR(CheckSize(bytes.size()));
  ASSIGN_OR_RETURN(EncodedValue encoded,
                   TensorValue(kTextPlugin, kStringTensor, {}, TableAsHtml(table)));
  pbf_writer(encoded.fields).add_bytes(kTableField, bytes);
  return encoded;
}

StatusOr<EncodedValue> EncodeText(std::string_view text) {
  std::string sample = WithoutSecrets(ToUtf8(text));
  ASSIGN_OR_RETURN(EncodedValue encoded, TensorValue(kTextPlugin, kStringTensor, {}, sample));
  encoded.kind = SampleKind::kText;
  encoded.sample.contents = std::move(sample);
  return encoded;
}

StatusOr<EncodedValue> EncodeAudio(const ArrayView& samples, int sample_rate) {
  constexpr int64_t kMostChannels = 32;
  const std::vector<int64_t>& shape = samples.shape;
  const int64_t channels = shape.size() == 2 ? std::min(shape[0], shape[1]) : 1;
  if (shape.size() > 2 || channels > kMostChannels || samples.bytes.empty())
    return Invalid(
        "the shape {} is not valid for audio; give (frames,), or (frames, channels) with up to {} "
        "channels",
        ShapeText(samples), kMostChannels);
  if (sample_rate < 1) return Invalid("the sample rate is {}; give one such as 16000", sample_rate);
  if (samples.type != "int16" && !samples.type.starts_with("float"))
    return Invalid("the samples are {}; give int16, or floats from -1 to 1", Quoted(samples.type));
  ASSIGN_OR_RETURN(const std::vector<float> given, ToNumbers<float>("the samples", samples));

  const int64_t frames = std::ssize(given) / channels;
  const bool by_channel = shape.size() == 2 && shape[0] < shape[1];
  const float scale = samples.type == "int16" ? 1 : INT16_MAX;
  std::vector<int16_t> pcm(given.size());
  for (int64_t i = 0; i < std::ssize(pcm); ++i) {
    const float sample = scale * given[by_channel ? i % channels * frames + i / channels : i];
    if (!std::isnan(sample))
      pcm[i] = static_cast<int16_t>(std::lrint(std::clamp<float>(sample, INT16_MIN, INT16_MAX)));
  }

  constexpr int32_t kWav = 11;
  std::string content;
  pbf_writer(content).add_enum(kEncoding, kWav);
  const std::string wav = EncodeWav(pcm, static_cast<uint16_t>(channels), sample_rate);
  ASSIGN_OR_RETURN(EncodedValue encoded, TensorValue(kAudioPlugin, kStringTensor,
                                                     std::array<int64_t, 1>{1}, wav, content));
  encoded.kind = SampleKind::kSound;
  return encoded;
}

StatusOr<EncodedValue> EncodeEmbedding(const ArrayView& vectors, const EmbeddingOptions& options) {
  if (vectors.shape.size() != 2 || vectors.bytes.empty())
    return Invalid("the vectors have the shape {}; give a 2-D array with one row for each vector",
                   ShapeText(vectors));
  RETURN_IF_ERROR(CheckSize(CountElements(vectors.shape).value_or(0) * sizeof(float)));
  ASSIGN_OR_RETURN(const std::vector<float> numbers, ToNumbers<float>("the vectors", vectors));
  std::string bytes;
  pbf_writer embedding(bytes);
  embedding.add_int64(kRows, vectors.shape[0]);
  embedding.add_int64(kColumns, vectors.shape[1]);
  AddBytes(embedding, kVectors, AsBytes<float>(numbers));
  // The vectors are of use without either.
  Status whole = AddLabels(options, vectors.shape[0], embedding);
  whole.Update(AddSprite(options, vectors.shape[0], embedding));
  ASSIGN_OR_RETURN(EncodedValue encoded, TensorValue(kEmbeddingPlugin, kStringTensor, {}, bytes));
  if (!whole.ok()) encoded.remark = "is logged only in part: " + Message(whole);
  return encoded;
}

StatusOr<EncodedValue> EncodePrCurve(const ArrayView& labels, const ArrayView& predictions,
                                     const PrCurveOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<float> table, TracePrCurve(labels, predictions, options));
  return PrValue(table);
}

StatusOr<EncodedValue> EncodePrTable(const ArrayView& table) {
  if (table.shape.size() != 2 || table.shape[0] != kPrRows || table.shape[1] < 2)
    return Invalid("the table has the shape {}; give {} rows, with a column for each threshold",
                   ShapeText(table), kPrRows);
  ASSIGN_OR_RETURN(const std::vector<float> numbers, ToNumbers<float>("the table's cells", table));
  return PrValue(numbers);
}

StatusOr<EncodedValue> EncodeArray(const ArrayView& array) {
  return NumbersValue(kArrayPlugin, array);
}

EncodedValue JoinTexts(std::span<const Sample> texts) {
  std::vector<std::string_view> strings;
  for (const Sample& text : texts) strings.emplace_back(text.contents);
  return StringsValue(kTextPlugin, strings);
}

EncodedValue JoinImages(std::span<const Sample> images) {
  std::vector<std::string_view> strings = {"0", "0"};  // The width and height, which are not used.
  for (const Sample& image : images) strings.emplace_back(image.contents);
  EncodedValue encoded = StringsValue(kImagePlugin, strings);
  if (std::ranges::any_of(images, [](const Sample& image) { return !image.caption.empty(); })) {
    pbf_writer value(encoded.fields);
    for (const Sample& image : images) AddBytes(value, kCaptionField, image.caption);
  }
  return encoded;
}

std::string EncodeEvent(std::string_view tag, int64_t step, double wall_time,
                        const EncodedValue& value) {
  std::string tag_field;
  pbf_writer(tag_field).add_bytes(kTag, tag.data(), tag.size());
  std::string bytes;
  pbf_writer event(bytes);
  event.add_double(kWallTime, wall_time);
  event.add_int64(kStep, step);
  pbf_writer(event, kSummary).add_bytes_vectored(kValue, tag_field, value.fields);
  return bytes;
}

}  // namespace trackd
