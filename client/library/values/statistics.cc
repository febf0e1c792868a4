#include "client/library/values/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "client/library/values/numbers.h"

namespace trackd {
namespace {

constexpr int kMostBuckets = 10'000;

std::vector<double> Rows(std::span<const double> edges, std::span<const double> counts) {
  std::vector<double> rows;
  for (size_t i = 0; i < counts.size(); ++i)
    rows.insert(rows.end(), {edges[i], edges[i + 1], counts[i]});
  return rows;
}

}  // namespace

StatusOr<std::vector<double>> CountIntoBuckets(const ArrayView& values, int buckets) {
  if (buckets < 1 || buckets > kMostBuckets)
    return Invalid("it cannot have {} buckets; give 1 to {}", buckets, kMostBuckets);
  ASSIGN_OR_RETURN(const NumberRange range, FindRange("the values", values));
  if (range.low > range.high) return std::vector<double>();

  // In halves, since the whole width may be beyond a double.
  const double half_low = range.low / 2;
  double scale = buckets / (range.high / 2 - half_low);
  if (!std::isfinite(scale)) std::tie(buckets, scale) = std::pair(1, 0.0);
  std::vector<int64_t> counts(buckets);
  RETURN_IF_ERROR(VisitNumbers("the values", values, [&](std::span<const double> some) {
    for (const double value : some) {
      if (std::isfinite(value))
        ++counts[std::min(static_cast<int>((value / 2 - half_low) * scale), buckets - 1)];
    }
  }));
  std::vector<double> edges;
  for (int i = 0; i <= buckets; ++i)
    edges.push_back(std::lerp(range.low, range.high, 1.0 * i / buckets));
  return Rows(edges, std::vector<double>(counts.begin(), counts.end()));
}

StatusOr<std::vector<double>> ToBuckets(const ArrayView& edges, const ArrayView& counts) {
  ASSIGN_OR_RETURN(const std::vector<double> at, ToNumbers<double>("the edges", edges));
  ASSIGN_OR_RETURN(const std::vector<double> amounts, ToNumbers<double>("the counts", counts));
  const auto is_finite = [](double number) { return std::isfinite(number); };
  if (at.size() != amounts.size() + 1 || !std::ranges::is_sorted(at) ||
      !std::ranges::all_of(at, is_finite) || !std::ranges::all_of(amounts, is_finite))
    return Invalid(
        "the edges and counts do not form a histogram; give finite numbers, with rising edges and "
        "one more edge than counts");
  return Rows(at, amounts);
}

StatusOr<std::vector<float>> TracePrCurve(const ArrayView& labels, const ArrayView& predictions,
                                          const PrCurveOptions& options) {
  if (options.thresholds < 2 || options.thresholds > kMostBuckets)
    return Invalid("it cannot have {} thresholds; give 2 to {}", options.thresholds, kMostBuckets);
  ASSIGN_OR_RETURN(const std::vector<double> truths, ToNumbers<double>("the labels", labels));
  ASSIGN_OR_RETURN(const std::vector<double> scores,
                   ToNumbers<double>("the predictions", predictions));
  std::vector<double> weights(scores.size(), 1);
  if (!options.weights.type.empty()) {
    ASSIGN_OR_RETURN(weights, ToNumbers<double>("the weights", options.weights));
  }
  if (truths.size() != scores.size() || weights.size() != scores.size())
    return Invalid(
        "the labels, the predictions and any weights differ in number; give as many of each");

  // At first by the highest threshold that they reach; then all that reach each.
  const auto count = static_cast<size_t>(options.thresholds);
  std::vector<double> positives(count);
  std::vector<double> negatives(count);
  for (size_t i = 0; i < scores.size(); ++i) {
    if (std::isnan(scores[i]) || scores[i] < 0 || scores[i] > 1)
      return Invalid("a prediction lies outside 0 to 1; give probabilities");
    (truths[i] != 0 ? positives : negatives)[static_cast<size_t>(scores[i] * (count - 1))] +=
        weights[i];
  }
  std::partial_sum(positives.rbegin(), positives.rend(), positives.rbegin());
  std::partial_sum(negatives.rbegin(), negatives.rend(), negatives.rbegin());

  const auto share = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
  std::vector<float> table(kPrRows * count);
  for (size_t i = 0; i < count; ++i) {
    const double hits = positives[i];
    const double false_alarms = negatives[i];
    const std::array<double, kPrRows> column = {hits,
                                                false_alarms,
                                                negatives[0] - false_alarms,
                                                positives[0] - hits,
                                                share(hits, hits + false_alarms),
                                                share(hits, positives[0])};
    for (size_t row = 0; row < kPrRows; ++row)
      table[row * count + i] = static_cast<float>(column[row]);
  }
  return table;
}

}  // namespace trackd
