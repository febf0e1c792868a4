// Converts stored data to the API's messages.
#pragma once

#include "storage/formats/columns.h"
#include "storage/tables/log_files.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// The points [begin, end).
inline v1::Points ToMessage(const Columns& points, size_t begin, size_t end) {
  v1::Points message;
  message.mutable_steps()->Add(points.steps.data() + begin, points.steps.data() + end);
  message.mutable_wall_times()->Add(points.times.data() + begin, points.times.data() + end);
  message.mutable_values()->Add(points.values.data() + begin, points.values.data() + end);
  return message;
}

inline v1::LogFile ToMessage(const db::LogFile& file) {
  v1::LogFile message;
  message.set_id(file.uid);
  message.set_path(file.path);
  message.set_place(file.place);
  message.set_rank(file.rank);
  message.set_size(file.size);
  return message;
}

}  // namespace trackd
