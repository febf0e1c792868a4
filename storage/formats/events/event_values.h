// What the values in a TensorBoard event mean, and which of them are safe to show.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trackd/tb/event.pb.h"

namespace trackd {

// The tag under which TensorBoard files a run's graph.
inline constexpr std::string_view kGraphTag = "__run_graph__";

// False if the payload of a record is no event.
bool ParseEvent(std::string_view payload, tb::Event& event);

// An event that has only tags and simple values, as nearly all events do. The views point into its
// payload.
struct PlainScalars {
  double wall_time = 0;
  int64_t step = 0;
  std::vector<std::pair<std::string_view, float>> values;
};

// Several times faster than ParseEvent. Returns false unless the event has this form. Tags are not
// checked.
bool ParsePlainScalars(std::string_view payload, PlainScalars& scalars);

const std::string& TagOf(const tb::Value& value);

// The number, if the value belongs on the scalars tab.
std::optional<double> ScalarOf(const tb::Value& value);

// False for a value that would make TensorBoard fail for other runs too.
bool IsSafeToShow(const tb::Value& value);

// The value that `event` holds for the series `tag`, which is not scalar, or null if it has none.
const tb::Value* FindValue(const tb::Event& event, std::string_view tag);

// A copy of `event` with only what it holds for the series `tag`, which is not scalar. Fields
// that tb.Event does not declare are dropped, such as captions and the cells of a table.
tb::Event IsolateValue(const tb::Event& event, std::string_view tag);

}  // namespace trackd
