#include "server/core/read/series_edits.h"

#include "server/core/store/messages.h"
#include "storage/formats/events/event_values.h"
#include "storage/formats/record.h"

namespace trackd {

StatusOr<v1::SeriesEdit> EditBuilder::Build(const db::Series& series, std::optional<int64_t> cut,
                                            const Curve& curve) {
  const Columns& points = curve.points;
  v1::SeriesEdit edit;
  edit.set_rank(series.name.rank);
  edit.set_mode(series.name.mode);
  // TensorBoard shows only one kind of value under a tag.
  edit.set_tag(series.shadowed ? series.name.tag + " (2)" : series.name.tag);
  edit.set_metadata(series.metadata);
  if (cut) edit.set_cut(*cut);
  *edit.mutable_points() = ToMessage(points, 0, points.size());
  if (series.name.scalar) return edit;

  edit.mutable_points()->clear_values();
  edit.set_kind(series.kind);
  for (size_t i = 0; i < points.size(); ++i) {
    ASSIGN_OR_RETURN(const tb::Event* event, EventOf(curve, i));
    edit.add_events(IsolateValue(*event, series.name.tag).SerializeAsString());
  }
  return edit;
}

StatusOr<const tb::Event*> EditBuilder::EventOf(const Curve& curve, size_t index) {
  return EventAt(curve.sources[index], curve.points.positions[index],
                 static_cast<int64_t>(curve.points.values[index]));
}

StatusOr<const tb::Event*> EditBuilder::EventAt(SourceId source, int64_t end, int64_t size) {
  const auto [event, is_new] = events_.try_emplace({source, end});
  if (!is_new) return &event->second;
  const std::string& file_id = reader_.source(source).uid;
  if (!files_.contains(source)) {
    ASSIGN_OR_RETURN(const db::Source stored,
                     db::GetSource(tx_, reader_.source(source).points_of.value_or(source)));
    ASSIGN_OR_RETURN(db::LogFile file, db::GetLogFile(tx_, stored.uid));
    files_.try_emplace(source, tx_, packs_, std::move(file));
  }
  ASSIGN_OR_RETURN(const std::string bytes, files_.at(source).Read(end - size, size));
  const Record record = FirstRecord(bytes);
  if (record.state != Record::State::kWhole || !ParseEvent(record.payload, event->second)) {
    return Damaged("log file {} has no event at offset {}", file_id, end - size);
  }
  return &event->second;
}

}  // namespace trackd
