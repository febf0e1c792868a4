#include <algorithm>
#include <array>
#include <cmath>

#include "base/bytes.h"
#include "storage/export/event_encoder.h"
#include "storage/formats/events/event_index.h"
#include "storage/formats/events/event_values.h"
#include "storage/formats/events/value_decoder.h"
#include "storage/formats/record.h"
#include "tests/fuzz/targets.h"

namespace trackd::fuzz {
namespace {

// What an export makes of a series indexes as the same points, in float32.
void ExportAndIndexAgain(const std::string& tag, const EventIndex::Series& series) {
  const Columns& points = series.points;
  v1::SeriesEdit edit;
  edit.set_tag(tag);
  edit.set_metadata(series.metadata);
  edit.mutable_points()->mutable_steps()->Add(points.steps.begin(), points.steps.end());
  edit.mutable_points()->mutable_wall_times()->Add(points.times.begin(), points.times.end());
  edit.mutable_points()->mutable_values()->Add(points.values.begin(), points.values.end());
  std::string file;
  EventEncoder().Encode(std::array<const v1::SeriesEdit*, 1>{&edit}, file);
  const Columns again = IndexEvents(file, 0).scalars[tag].points;
  Require(again.steps == points.steps && again.times == points.times);
  Require(std::ranges::equal(again.values, points.values, [](double got, double given) {
    return std::isnan(given) ? std::isnan(got) : got == static_cast<float>(given);
  }));
}

// Each point of another kind refers to a record that can be shown.
void ReadValues(std::string_view file, const std::string& tag, const EventIndex::Series& series) {
  for (size_t i = 0; i < series.points.size(); ++i) {
    const auto size = static_cast<size_t>(series.points.values[i]);
    tb::Event event;
    Require(ParseEvent(FirstRecord(file.substr(series.points.positions[i] - size, size)).payload,
                       event));
    Require(IsolateValue(event, tag).summary().value_size() <= 1);
    if (const tb::Value* value = FindValue(event, tag)) DecodeValue(*value, series.kind);
  }
}

void Index(std::string_view file) {
  ExamineStart(file);
  const EventIndex index = IndexEvents(file, 0);
  Require(index.parsed <= std::ssize(file) && index.parse_again_at > std::ssize(file));
  for (const auto& [tag, series] : index.scalars) ExportAndIndexAgain(tag, series);
  for (const auto& [tag, series] : index.others) ReadValues(file, tag, series);
}

// Where the quick parser and the full one both take an event, they agree.
void ParseBothWays(std::string_view payload) {
  PlainScalars plain;
  tb::Event event;
  if (!ParsePlainScalars(payload, plain) || !ParseEvent(payload, event)) return;
  Require(plain.step == event.step() && std::ssize(plain.values) == event.summary().value_size());
  for (size_t i = 0; i < plain.values.size(); ++i) {
    const auto& [tag, number] = plain.values[i];
    const tb::Value& value = event.summary().value(static_cast<int>(i));
    Require(tag == value.tag() && (std::isnan(number) || number == ScalarOf(value)));
  }
}

// A part that starts with "!" becomes a torn record.
void Run(std::string_view input) {
  Index(input);
  std::string file;
  for (const std::string_view part : Parts(input)) {
    ParseBothWays(part);
    AppendRecord(part, file);
    if (part.starts_with('!')) file.resize(file.size() - part.size() / 2 - 1);
  }
  Index(file);
}

tb::Value& AddValue(tb::Event& event, const std::string& tag, const std::string& plugin = "") {
  tb::Value& value = *event.mutable_summary()->add_value();
  value.set_tag(tag);
  if (!plugin.empty()) value.mutable_metadata()->mutable_plugin_data()->set_plugin_name(plugin);
  return value;
}

}  // namespace

Target Events() {
  tb::Event event;
  event.set_wall_time(1.5);
  event.set_step(3);
  AddValue(event, "loss").set_simple_value(0.25F);
  const std::string scalar = event.SerializeAsString();
  tb::Histogram& histogram = *AddValue(event, "weights").mutable_histo();
  histogram.add_bucket(2);
  histogram.add_bucket_limit(1);
  AddValue(event, "picture").mutable_image()->set_encoded("png");
  const std::string plain = event.SerializeAsString();
  std::string framed = EventEncoder::Header(1);
  AppendRecord(plain, framed);
  Target target{"events", Run, {framed, Joined({plain, "!torn", scalar, scalar})}};

  tb::EmbeddingValue embedding;
  embedding.set_rows(1);
  embedding.set_columns(1);
  embedding.set_vectors("1234");
  for (const std::string plugin : {"scalars", "histograms", "images", "audio", "text", "pr_curves",
                                   "tensor", "hparams", "trackd_embedding"}) {
    event.clear_summary();
    tb::Tensor& tensor = *AddValue(event, "t", plugin).mutable_tensor();
    tensor.set_dtype(1);
    tensor.add_float_val(1);
    tensor.add_string_val(embedding.SerializeAsString());
    if (plugin != "scalars") tensor.mutable_shape()->add_dim()->set_size(1);
    target.seeds.push_back(event.SerializeAsString());
  }
  return target;
}

}  // namespace trackd::fuzz
