// The default loader lets each point remove its tag's points from its own step on. The Python
// loader does the same only under the header "brain.Event:1", and only for an event whose step is
// below that of the event before it. So a spacer, an empty summary one step higher, precedes every
// event that may have to remove something.
#include "storage/export/event_encoder.h"

#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/bytes.h"
#include "base/clock.h"
#include "storage/formats/record.h"
#include "trackd/tb/event.pb.h"

namespace trackd {
namespace {

constexpr int kScalarDataClass = 1;

void AppendEvent(const tb::Event& event, std::string& out) {
  thread_local std::string payload;
  std::ignore = event.SerializeToString(&payload);  // It fails only beyond 2 GB.
  AppendRecord(payload, out);
}

void AppendSpacer(int64_t step, double wall_time, std::string& out) {
  tb::Event spacer;
  spacer.set_wall_time(wall_time);
  spacer.set_step(step == INT64_MAX ? step : step + 1);
  spacer.mutable_summary();
  AppendEvent(spacer, out);
}

// Whether the edit removes points that its own first point would not.
bool NeedsCut(const v1::SeriesEdit& edit) {
  return edit.has_cut() && (edit.points().steps().empty() || edit.points().steps(0) > edit.cut());
}

bool CanShareEvents(const v1::SeriesEdit& first, const v1::SeriesEdit& next) {
  return next.events().empty() && !NeedsCut(next) &&
         std::ranges::equal(first.points().steps(), next.points().steps()) &&
         std::ranges::equal(first.points().wall_times(), next.points().wall_times());
}

void SetMetadata(const std::string& serialized, tb::Value& value) {
  if (serialized.empty() || !value.mutable_metadata()->ParseFromString(serialized)) return;
  value.mutable_metadata()->DiscardUnknownFields();
}

// Keeps a scalar's description, which the default loader reads only beside a data class.
void SetScalarMetadata(const std::string& serialized, tb::Value& value) {
  SetMetadata(serialized, value);
  if (value.metadata().display_name().empty() && value.metadata().summary_description().empty()) {
    return value.clear_metadata();
  }
  value.mutable_metadata()->clear_plugin_data();
  value.mutable_metadata()->mutable_plugin_data()->set_plugin_name("scalars");
  value.mutable_metadata()->set_data_class(kScalarDataClass);
}

// The event of some scalars, serialized once and then filled in for each step. That is several
// times faster than serializing each.
class ScalarsEvent {
 public:
  // `described` has a tag, and maybe metadata.
  void AddValue(const tb::Value& described) {
    std::ignore = described.SerializeToString(&part_);
    protozero::pbf_writer(part_).add_float(tb::Value::kSimpleValueFieldNumber, 0);
    protozero::pbf_writer(summary_).add_message(tb::Summary::kValueFieldNumber, part_);
    places_.push_back(summary_.size() - sizeof(float));
  }

  void SetValue(size_t index, double value) {
    StoreAt(&summary_[places_[index]], static_cast<float>(value));
  }

  void Append(int64_t step, double wall_time, std::string& out) {
    part_.clear();
    protozero::pbf_writer event(part_);
    event.add_double(tb::Event::kWallTimeFieldNumber, wall_time);
    event.add_int64(tb::Event::kStepFieldNumber, step);
    event.add_message(tb::Event::kSummaryFieldNumber, summary_);
    AppendRecord(part_, out);
  }

 private:
  std::string summary_;
  std::vector<size_t> places_;
  // Reused, to spare allocations.
  std::string part_;
};

}  // namespace

std::string EventEncoder::Header(double wall_time) {
  tb::Event header;
  header.set_wall_time(wall_time);
  header.set_file_version("brain.Event:1");
  std::string out;
  AppendEvent(header, out);
  return out;
}

void EventEncoder::Encode(std::span<const v1::SeriesEdit* const> edits, std::string& out) {
  while (!edits.empty()) {
    const v1::SeriesEdit& edit = *edits.front();
    if (NeedsCut(edit)) EncodeCut(edit, out);
    size_t count = 1;
    if (edit.events().empty()) {
      // Tags that were logged together share events, which more than halves the file.
      std::unordered_set<std::string_view> tags = {edit.tag()};
      while (count < edits.size() && CanShareEvents(edit, *edits[count]) &&
             tags.insert(edits[count]->tag()).second) {
        ++count;
      }
      EncodeScalars(edits.first(count), out);
    } else {
      EncodeEvents(edit, out);
    }
    edits = edits.subspan(count);
  }
}

// A value of an obsolete kind removes points like any other, but neither loader shows it.
void EventEncoder::EncodeCut(const v1::SeriesEdit& edit, std::string& out) {
  tb::Event event;
  // Loaders take the earliest time in a file for the start of its run.
  event.set_wall_time(WallTime());
  event.set_step(edit.cut());
  tb::Value& value = *event.mutable_summary()->add_value();
  value.set_tag(edit.tag());
  value.set_obsolete("");
  AppendSpacer(event.step(), event.wall_time(), out);
  AppendEvent(event, out);
  last_steps_[edit.tag()] = edit.cut();
}

void EventEncoder::EncodeScalars(std::span<const v1::SeriesEdit* const> together,
                                 std::string& out) {
  const v1::Points& axis = together.front()->points();
  if (axis.steps().empty()) return;
  // Only a tag's first value has its metadata.
  ScalarsEvent first;
  ScalarsEvent later;
  tb::Value value;
  int64_t highest = INT64_MIN;
  for (const v1::SeriesEdit* edit : together) {
    value.set_tag(edit->tag());
    value.clear_metadata();
    if (axis.steps_size() > 1) later.AddValue(value);
    const auto [last, unknown] = last_steps_.try_emplace(edit->tag(), INT64_MAX);
    if (unknown) SetScalarMetadata(edit->metadata(), value);
    first.AddValue(value);
    highest = std::max(highest, std::exchange(last->second, *axis.steps().rbegin()));
  }
  for (int row = 0; row < axis.steps_size(); ++row) {
    const int64_t step = axis.steps(row);
    if (step <= std::exchange(highest, step)) AppendSpacer(step, axis.wall_times(row), out);
    ScalarsEvent& event = row == 0 ? first : later;
    for (size_t i = 0; i < together.size(); ++i)
      event.SetValue(i, together[i]->points().values(row));
    event.Append(step, axis.wall_times(row), out);
  }
}

void EventEncoder::EncodeEvents(const v1::SeriesEdit& edit, std::string& out) {
  tb::Event event;
  for (int i = 0; i < edit.events_size(); ++i) {
    if (!event.ParseFromString(edit.events(i))) continue;
    event.set_step(edit.points().steps(i));
    event.set_wall_time(edit.points().wall_times(i));
    const auto [last, unknown] = last_steps_.try_emplace(edit.tag(), INT64_MAX);
    if (event.summary().value_size() > 0) {
      tb::Value& value = *event.mutable_summary()->mutable_value(0);
      value.set_tag(edit.tag());
      // The value that carried the metadata may have been superseded before it got here.
      if (unknown && !value.has_metadata()) SetMetadata(edit.metadata(), value);
    }
    if (event.step() <= std::exchange(last->second, event.step())) {
      AppendSpacer(event.step(), event.wall_time(), out);
    }
    AppendEvent(event, out);
  }
}

}  // namespace trackd
