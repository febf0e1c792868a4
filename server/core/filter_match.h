#pragma once

#include <span>

#include "server/core/filter.h"
#include "storage/metadata/experiments.h"

namespace trackd {

// Reads only what the filters ask about. A comparison with a field that is missing is false.
StatusOr<bool> MatchesAll(Transaction& tx, const db::Experiment& experiment,
                          std::span<const Filter> filters);

}  // namespace trackd
