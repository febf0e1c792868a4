#include "storage/formats/events/event_values.h"

#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "trackd/tb/hparams.pb.h"

namespace trackd {
namespace {

enum DataType : uint8_t { kFloat = 1, kDouble = 2, kInt32 = 3, kInt64 = 9 };

template <typename T, typename Listed>
std::optional<double> OnlyElement(const tb::Tensor& tensor, const Listed& listed) {
  if (listed.size() == 1) return static_cast<double>(listed[0]);
  if (tensor.content().size() != sizeof(T)) return std::nullopt;
  return static_cast<double>(Load<T>(tensor.content().data()));
}

// These plugins parse the metadata of every run to answer any request.
bool HasReadableMetadata(const tb::SummaryMetadata::PluginData& plugin) {
  constexpr std::array<std::string_view, 7> kPlugins = {"scalars", "histograms", "images", "audio",
                                                        "text",    "pr_curves",  "mesh"};
  if (plugin.plugin_name() == "hparams") {
    tb::HParamsData data;
    return data.ParseFromString(plugin.content()) && data.version() == 0;
  }
  return std::ranges::count(kPlugins, plugin.plugin_name()) == 0 ||
         tb::PluginVersion().ParseFromString(plugin.content());
}

}  // namespace

bool ParseEvent(std::string_view payload, tb::Event& event) {
  return event.ParseFromArray(payload.data(), static_cast<int>(payload.size()));
}

bool ParsePlainScalars(std::string_view payload, PlainScalars& scalars) try {
  using Wire = protozero::pbf_wire_type;
  const auto is_at = [](const protozero::pbf_reader& message, uint32_t field, Wire wire) {
    return message.tag() == field && message.wire_type() == wire;
  };
  const auto next_is = [&](protozero::pbf_reader& message, uint32_t field, Wire wire) {
    return message.next() && is_at(message, field, wire);
  };
  protozero::pbf_reader event(payload.data(), payload.size());
  if (!next_is(event, tb::Event::kWallTimeFieldNumber, Wire::fixed64)) return false;
  scalars.wall_time = event.get_double();
  if (!next_is(event, tb::Event::kStepFieldNumber, Wire::varint)) return false;
  scalars.step = event.get_int64();
  if (!next_is(event, tb::Event::kSummaryFieldNumber, Wire::length_delimited)) return false;
  scalars.values.clear();
  for (protozero::pbf_reader summary = event.get_message(); summary.next();) {
    if (!is_at(summary, tb::Summary::kValueFieldNumber, Wire::length_delimited)) return false;
    protozero::pbf_reader value = summary.get_message();
    if (!next_is(value, tb::Value::kTagFieldNumber, Wire::length_delimited)) return false;
    const protozero::data_view tag = value.get_view();
    if (!next_is(value, tb::Value::kSimpleValueFieldNumber, Wire::fixed32)) return false;
    scalars.values.emplace_back(std::string_view(tag.data(), tag.size()), value.get_float());
    if (value.next()) return false;
  }
  return !event.next();
} catch (const protozero::exception&) {
  return false;
}

const std::string& TagOf(const tb::Value& value) {
  return value.tag().empty() ? value.node_name() : value.tag();
}

std::optional<double> ScalarOf(const tb::Value& value) {
  if (value.payload_case() == tb::Value::kSimpleValue) return value.simple_value();
  // Only a tag's first value need name its plugin.
  const std::string& plugin = value.metadata().plugin_data().plugin_name();
  const tb::Tensor& tensor = value.tensor();
  if ((!plugin.empty() && plugin != "scalars") || tensor.shape().dim_size() > 0)
    return std::nullopt;
  switch (tensor.dtype()) {
    case kFloat:
      return OnlyElement<float>(tensor, tensor.float_val());
    case kDouble:
      return OnlyElement<double>(tensor, tensor.double_val());
    case kInt32:
      return OnlyElement<int32_t>(tensor, tensor.int_val());
    case kInt64:
      return OnlyElement<int64_t>(tensor, tensor.int64_val());
    default:
      return std::nullopt;
  }
}

bool IsSafeToShow(const tb::Value& value) {
  const tb::SummaryMetadata::PluginData& plugin = value.metadata().plugin_data();
  if (value.histo().bucket_limit_size() + 1 < value.histo().bucket_size()) return false;
  if (plugin.plugin_name() == "scalars" && !ScalarOf(value)) return false;
  // The Python loader steps through an audio tensor by the product of its later dimensions.
  const auto& dims = value.tensor().shape().dim();
  const bool maybe_audio = plugin.plugin_name().empty() || plugin.plugin_name() == "audio";
  for (int i = 1; maybe_audio && i < dims.size(); ++i) {
    if (dims[i].size() == 0) return false;
  }
  return HasReadableMetadata(plugin);
}

const tb::Value* FindValue(const tb::Event& event, std::string_view tag) {
  const tb::Value* last = nullptr;
  for (const tb::Value& value : event.summary().value()) {
    if (TagOf(value) == tag && !ScalarOf(value) && IsSafeToShow(value)) last = &value;
  }
  return last;
}

tb::Event IsolateValue(const tb::Event& event, std::string_view tag) {
  tb::Event isolated;
  if (!event.has_summary()) isolated = event;
  if (const tb::Value* value = FindValue(event, tag))
    *isolated.mutable_summary()->add_value() = *value;
  isolated.DiscardUnknownFields();
  return isolated;
}

}  // namespace trackd
