#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <vector>

#include "server/core/series/reduced_series.h"
#include "server/core/series/series_reader.h"
#include "storage/tables/tiles.h"

namespace trackd {

// An x axis, as ReadChartsRequest names it.
struct Axis {
  enum class Kind : uint8_t { kStep, kTime, kElapsed, kTag };

  static Axis Named(std::string_view name);

  Kind kind = Kind::kStep;
  std::string tag;
};

// The curve that a mode and a tag show: that of one rank, or the one over all ranks.
class ShownCurve {
 public:
  // The curves that "tag" or "mode/tag" names, one for each mode. The system's metrics count only
  // if their mode is given. `reader` must outlive the result.
  static StatusOr<std::vector<ShownCurve>> Find(Transaction& tx, const SeriesReader& reader,
                                                ExperimentId experiment, std::string_view name,
                                                std::optional<std::string_view> mode,
                                                std::optional<int32_t> rank);

  // The lowest rank comes first.
  const std::vector<db::Series>& series() const { return series_; }
  const db::SeriesName& name() const { return series_.front().name; }
  v1::Reduction reduction() const { return reduced_ ? reduced_->reduction() : v1::REDUCTION_NONE; }
  // The last step that every rank has passed, or none if some rank has yet to pass any.
  std::optional<int64_t> horizon() const { return reduced_ ? reduced_->horizon() : INT64_MAX; }

  // Both ends are included.
  StatusOr<Columns> Read(int64_t from_step, int64_t to_step) const;

 private:
  explicit ShownCurve(const SeriesReader& reader) : reader_(&reader) {}

  const SeriesReader* reader_;
  std::vector<db::Series> series_;
  std::optional<ReducedSeries> reduced_;
};

// Points by rising step. Every x is finite.
struct PlottedPoints {
  std::vector<int64_t> steps;
  std::vector<double> x;
  std::vector<double> values;
};

// A curve over an x axis, within one transaction.
class PlottedCurve {
 public:
  // None if the axis is a tag that the experiment lacks. `rank` is as `curve` was found with.
  static StatusOr<std::optional<PlottedCurve>> Open(Transaction& tx, const SeriesReader& reader,
                                                    ShownCurve curve, const Axis& axis,
                                                    std::optional<int32_t> rank);

  // Visits the points with steps in the range, a bounded number at a time, until `visit` returns
  // false.
  Status Visit(int64_t from_step, int64_t to_step,
               absl::FunctionRef<bool(const PlottedPoints&)> visit) const;

  const ShownCurve& curve() const { return curve_; }
  bool is_over_steps() const { return kind_ == Axis::Kind::kStep; }
  db::TileSet tile_set() const;
  // All the series that its points depend on.
  std::vector<SeriesId> series() const;
  // Points up to this step change only if their series do.
  std::optional<int64_t> horizon() const;
  // For the elapsed time: when the rank began running, stopped, began again and so on.
  const std::vector<double>& running() const { return running_; }

 private:
  PlottedCurve(Transaction& tx, ShownCurve curve, Axis::Kind kind)
      : tx_(&tx), curve_(std::move(curve)), kind_(kind) {}

  StatusOr<PlottedPoints> Read(int64_t from_step, int64_t to_step) const;

  Transaction* tx_;
  ShownCurve curve_;
  Axis::Kind kind_;
  std::optional<ShownCurve> x_curve_;
  std::vector<double> running_;
};

}  // namespace trackd
