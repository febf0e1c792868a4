#pragma once

#include <optional>

#include "trackd/tb/event.pb.h"
#include "trackd/tb/projector.pb.h"
#include "trackd/v1/values.pb.h"

namespace trackd {

// Converts the values in event files, in any of the forms that writers use, to the API's values.

// A tensor without metadata also gives VALUE_KIND_OTHER. Its real kind is that of its series.
v1::ValueKind KindOf(const tb::Value& value);

// Does not set the step or the time. A malformed value gives an empty VALUE_KIND_OTHER.
v1::Value DecodeValue(const tb::Value& value, v1::ValueKind series_kind);

// None unless `value` is an embedding whose parts fit together.
std::optional<tb::EmbeddingValue> ParseEmbedding(const tb::Value& value);

}  // namespace trackd
