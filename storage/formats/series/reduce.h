#pragma once

#include <cstdint>
#include <span>

#include "storage/formats/columns.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Combines the ranks' curves into one, up to and including step `horizon`. Each step combines the
// ranks that have it, and takes the latest of their times. A NaN of any rank gives NaN.
Columns Reduce(std::span<const Columns> curves, v1::Reduction reduction, int64_t horizon);

}  // namespace trackd
