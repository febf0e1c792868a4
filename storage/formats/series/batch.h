// The uncompressed form of points, in which a few new points of many series wait for compaction.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/row_ids.h"
#include "base/status.h"
#include "storage/formats/columns.h"

namespace trackd {

// Points of one source, by series id.
using Batch = std::map<SeriesId, Columns>;

std::string EncodeBatch(const Batch& batch);

// Appends the points in `bytes` to `batch`: all, or only those of one series.
Status DecodeBatch(std::string_view bytes, std::optional<SeriesId> only_series, Batch& batch);

size_t CountPoints(const Batch& batch);

}  // namespace trackd
