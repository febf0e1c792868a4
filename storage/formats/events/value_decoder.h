#pragma once

#include <optional>

#include "trackd/tb/event.pb.h"
#include "trackd/tb/projector.pb.h"
#include "trackd/v1/values.pb.h"

namespace trackd {

// Turns the values of event files, in any of the forms that writers have given them, into the
// API's.

// VALUE_KIND_OTHER also for a tensor without metadata, which is of its series' kind.
v1::ValueKind KindOf(const tb::Value& value);

// Without step and time. A malformed value comes out as VALUE_KIND_OTHER, and empty.
v1::Value DecodeValue(const tb::Value& value, v1::ValueKind series_kind);

// None unless `value` is an embedding whose parts fit together.
std::optional<tb::EmbeddingValue> ParseEmbedding(const tb::Value& value);

}  // namespace trackd
