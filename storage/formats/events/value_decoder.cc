#include "storage/formats/events/value_decoder.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/text.h"
#include "storage/formats/value_format.h"
#include "trackd/v1/model.pb.h"

namespace trackd {
namespace {

template <typename T>
std::string BytesOf(const google::protobuf::RepeatedField<T>& numbers) {
  return std::string(AsBytes<T>({numbers.data(), static_cast<size_t>(numbers.size())}));
}

std::string ElementsOf(const tb::Tensor& tensor, const TensorType& type) {
  if (!tensor.content().empty()) return tensor.content();
  // Only one of these has any. Narrow types are listed as int32.
  std::string bytes = BytesOf(tensor.float_val()) + BytesOf(tensor.double_val()) +
                      BytesOf(tensor.scomplex_val()) + BytesOf(tensor.dcomplex_val()) +
                      BytesOf(tensor.int64_val()) + BytesOf(tensor.uint32_val()) +
                      BytesOf(tensor.uint64_val()) + BytesOf(tensor.bool_val());
  for (const auto* listed : {&tensor.int_val(), &tensor.half_val()}) {
    for (const int32_t& number : *listed)
      bytes += AsBytes<int32_t>({&number, 1}).substr(0, type.size);
  }
  return bytes;
}

bool DecodeTensor(const tb::Tensor& tensor, v1::Array& array) {
  const TensorType* type = FindTensorType(tensor.dtype());
  if (type == nullptr) return false;
  array.set_type(std::string(type->name));
  for (const auto& axis : tensor.shape().dim()) array.add_shape(axis.size());
  array.set_data(ElementsOf(tensor, *type));
  const std::optional<size_t> count =
      CountElements({array.shape().data(), static_cast<size_t>(array.shape_size())});
  return count && *count * type->size == array.data().size();
}

// The old form has only right edges, and empty buckets far beyond the values.
void DecodeBuckets(const tb::Histogram& histogram, v1::Array& array) {
  int begin = 0;
  int end = std::min(histogram.bucket_size(), histogram.bucket_limit_size() + 1);
  while (begin < end && histogram.bucket(begin) == 0) ++begin;
  while (begin < end && histogram.bucket(end - 1) == 0) --end;
  array.set_type("float64");
  array.add_shape(end - begin);
  array.add_shape(3);
  for (int i = begin; i < end; ++i) {
    Put(*array.mutable_data(), i == begin ? histogram.min() : histogram.bucket_limit(i - 1));
    Put(*array.mutable_data(), i == end - 1 ? histogram.max() : histogram.bucket_limit(i));
    Put(*array.mutable_data(), histogram.bucket(i));
  }
}

bool DecodeEmbedding(const tb::Value& value, v1::Value& out) {
  std::optional<tb::EmbeddingValue> embedding = ParseEmbedding(value);
  if (!embedding) return false;
  v1::Array& array = *out.mutable_array();
  array.set_type("float32");
  array.add_shape(embedding->rows());
  array.add_shape(embedding->columns());
  array.set_data(std::move(*embedding->mutable_vectors()));
  for (const std::string& name : embedding->label_names()) out.add_label_names(ToUtf8(name));
  for (const std::string& label : embedding->labels()) out.add_texts(ToUtf8(label));
  if (!embedding->sprite().empty()) out.add_files(embedding->sprite());
  return true;
}

// The contents of one of the fields that trackd adds to a value, once for each time it occurs.
std::vector<std::string_view> AddedField(const tb::Value& value, uint32_t number) {
  std::vector<std::string_view> contents;
  const auto& unknown = tb::Value::GetReflection()->GetUnknownFields(value);
  for (int i = 0; i < unknown.field_count(); ++i) {
    const google::protobuf::UnknownField& field = unknown.field(i);
    if (std::cmp_equal(field.number(), number) &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      contents.emplace_back(field.length_delimited());
  }
  return contents;
}

void DecodeCaptions(const tb::Value& value, v1::Value& out) {
  const std::vector<std::string_view> captions = AddedField(value, kCaptionField);
  if (std::ssize(captions) != out.files_size()) return;
  for (const std::string_view caption : captions) out.add_captions(ToUtf8(caption));
}

bool DecodeTable(const tb::Value& value, v1::Table& table) {
  const std::vector<std::string_view> found = AddedField(value, kTableField);
  return found.size() == 1 &&
         table.ParseFromArray(found[0].data(), static_cast<int>(found[0].size())) &&
         table.columns_size() > 0 && table.cells_size() % table.columns_size() == 0;
}

bool DecodePayload(const tb::Value& value, v1::Value& out) {
  const auto& strings = value.tensor().string_val();
  const auto has_axis = [&](int axis, int64_t size) {
    return out.array().shape_size() == 2 && out.array().shape(axis) == size;
  };
  switch (out.kind()) {
    case v1::VALUE_KIND_HISTOGRAM:
      if (!value.has_histo())
        return DecodeTensor(value.tensor(), *out.mutable_array()) && has_axis(1, 3);
      DecodeBuckets(value.histo(), *out.mutable_array());
      return true;
    case v1::VALUE_KIND_IMAGE:
      if (value.has_image()) out.add_files(value.image().encoded());
      // After the width and the height.
      for (int i = 2; i < strings.size(); ++i) out.add_files(strings[i]);
      DecodeCaptions(value, out);
      return true;
    case v1::VALUE_KIND_VIDEO:
      for (const std::string_view file : AddedField(value, kVideoField))
        out.add_files(std::string(file));
      DecodeCaptions(value, out);
      return out.files_size() == 1;
    case v1::VALUE_KIND_TABLE:
      return DecodeTable(value, *out.mutable_table());
    case v1::VALUE_KIND_AUDIO:
      if (value.has_audio()) out.add_files(value.audio().encoded());
      // With two axes, each is followed by a label.
      for (int i = 0; i < strings.size(); i += value.tensor().shape().dim_size() == 2 ? 2 : 1)
        out.add_files(strings[i]);
      return true;
    case v1::VALUE_KIND_TEXT:
      for (const std::string& text : strings) out.add_texts(ToUtf8(text));
      return true;
    case v1::VALUE_KIND_PR_CURVE:
      return DecodeTensor(value.tensor(), *out.mutable_array()) && has_axis(0, 6);
    case v1::VALUE_KIND_ARRAY:
      return DecodeTensor(value.tensor(), *out.mutable_array());
    case v1::VALUE_KIND_EMBEDDING:
      return DecodeEmbedding(value, out);
    default:
      return false;
  }
}

}  // namespace

v1::ValueKind KindOf(const tb::Value& value) {
  const std::string& plugin = value.metadata().plugin_data().plugin_name();
  if (value.has_histo() || plugin == kHistogramPlugin) return v1::VALUE_KIND_HISTOGRAM;
  if (value.has_image() || plugin == kImagePlugin) return v1::VALUE_KIND_IMAGE;
  if (value.has_audio() || plugin == kAudioPlugin) return v1::VALUE_KIND_AUDIO;
  if (plugin == kTextPlugin)
    return AddedField(value, kTableField).empty() ? v1::VALUE_KIND_TEXT : v1::VALUE_KIND_TABLE;
  if (plugin == kVideoPlugin) return v1::VALUE_KIND_VIDEO;
  if (plugin == kPrCurvePlugin) return v1::VALUE_KIND_PR_CURVE;
  if (plugin == kArrayPlugin) return v1::VALUE_KIND_ARRAY;
  return plugin == kEmbeddingPlugin ? v1::VALUE_KIND_EMBEDDING : v1::VALUE_KIND_OTHER;
}

v1::Value DecodeValue(const tb::Value& value, v1::ValueKind series_kind) {
  const v1::ValueKind own = KindOf(value);
  v1::Value out;
  out.set_kind(own == v1::VALUE_KIND_OTHER ? series_kind : own);
  if (!DecodePayload(value, out)) out.Clear();
  return out;
}

std::optional<tb::EmbeddingValue> ParseEmbedding(const tb::Value& value) {
  tb::EmbeddingValue embedding;
  if (value.tensor().string_val_size() != 1 ||
      !embedding.ParseFromString(value.tensor().string_val(0)))
    return std::nullopt;
  const size_t count = CountElements(std::array{embedding.rows(), embedding.columns()}).value_or(0);
  if (count == 0 || count * sizeof(float) != embedding.vectors().size()) return std::nullopt;
  const int64_t labels = embedding.rows() * std::max(embedding.label_names_size(), 1);
  if (!embedding.labels().empty() && embedding.labels_size() != labels) return std::nullopt;
  return embedding;
}

}  // namespace trackd
