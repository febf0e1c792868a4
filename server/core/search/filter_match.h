#pragma once

#include <functional>

#include "server/core/search/field_values.h"
#include "server/core/search/filter.h"

namespace trackd {

using Predicate = std::function<StatusOr<bool>(ExperimentId experiment)>;

// Reads only what the filter asks about. A comparison with a missing field is false. Of several
// values any may match, but for "!=" all must. Both arguments must outlive the result.
Predicate ToPredicate(const Filter& filter, Fields& fields);

}  // namespace trackd
