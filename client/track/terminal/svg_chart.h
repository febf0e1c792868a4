#pragma once

#include <string>

#include "trackd/v1/charts.pb.h"

namespace trackd {

// A figure of the lines with their bands, and a legend below them. A small cross on the x axis
// marks each NaN or infinity.
std::string ToSvg(const v1::Chart& chart, bool logarithmic);

}  // namespace trackd
