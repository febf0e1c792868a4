#pragma once

#include <functional>

#include "server/core/search/field_values.h"
#include "server/core/search/filter.h"

namespace trackd {

using Predicate = std::function<StatusOr<bool>(ExperimentId experiment)>;

// The predicate reads only the fields that the filter uses. A comparison with a missing field is
// false. If a field has several values, any one may match, but for "!=" all must. Both arguments
// must outlive the result.
Predicate ToPredicate(const Filter& filter, Fields& fields);

}  // namespace trackd
