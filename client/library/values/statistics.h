#pragma once

#include <vector>

#include "base/status.h"
#include "trackd/values.h"

namespace trackd {

// The tables behind histograms and PR curves, laid out as in StoredValue.

inline constexpr size_t kBucketColumns = 3;
inline constexpr size_t kPrRows = 6;

// The table has no rows if no value is finite.
StatusOr<std::vector<double>> CountIntoBuckets(const ArrayView& values, int buckets);
StatusOr<std::vector<double>> ToBuckets(const ArrayView& edges, const ArrayView& counts);

StatusOr<std::vector<float>> TracePrCurve(const ArrayView& labels, const ArrayView& predictions,
                                          const PrCurveOptions& options);

}  // namespace trackd
