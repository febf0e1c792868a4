// The compressed form of points. Series that are logged together have the same steps, times and
// positions, so these form an axis, which is encoded apart from the values and stored once.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "storage/formats/columns.h"

namespace trackd {

// Both are lossless, down to the bits of a NaN.
std::string EncodeAxis(const Columns& points);
std::string EncodeValues(const Columns& points);

// DataLoss: the bytes are damaged. FailedPrecondition: they are of a later release.
StatusOr<Columns> DecodeBlock(std::string_view axis, std::string_view values);

}  // namespace trackd
