#include "server/core/charts/plotted_curve.h"

#include <absl/strings/strip.h>

#include <set>

#include "base/metric_name.h"
#include "base/names.h"
#include "storage/tables/points.h"

namespace trackd {
namespace {

// About a quarter of a million points.
constexpr size_t kBlocksAtOnce = 64;

// The times at which the sources that may write the curve have points, merged into intervals.
std::vector<double> RunningIntervals(const SeriesReader& reader, const db::Series& series) {
  const bool from_file = reader.source(series.last_source).from_file;
  std::vector<std::pair<double, double>> intervals;
  for (const SourceId id : reader.order().sources()) {
    const db::Source& source = reader.source(id);
    if (source.rank == series.name.rank && source.steps.distinct > 0 &&
        (source.from_file == from_file || source.is_inherited()))
      intervals.emplace_back(source.first_point_at, source.last_point_at);
  }
  std::ranges::sort(intervals);
  std::vector<double> edges;
  for (const auto& [begin, end] : intervals) {
    if (edges.empty() || begin > edges.back()) edges.insert(edges.end(), {begin, end});
    edges.back() = std::max(edges.back(), end);
  }
  return edges;
}

void ToElapsed(const std::vector<double>& running, std::vector<double>& times) {
  for (double& time : times) {
    double elapsed = 0;
    for (size_t i = 0; i < running.size() && running[i] < time; i += 2)
      elapsed += (i + 2 == running.size() ? time : std::min(time, running[i + 1])) - running[i];
    time = elapsed;
  }
}

// NaN if it has no point before the step.
StatusOr<double> ValueBefore(const ShownCurve& curve, int64_t step) {
  int64_t end = step;
  for (uint64_t back = 1024; end > kFirstStep; back *= 16) {
    // At the latest, `back` overflows to 0.
    const bool reaches_start =
        back == 0 || back >= static_cast<uint64_t>(end) - static_cast<uint64_t>(kFirstStep);
    const int64_t begin =
        reaches_start ? kFirstStep : static_cast<int64_t>(static_cast<uint64_t>(end) - back);
    ASSIGN_OR_RETURN(const Columns earlier, curve.Read(begin, end - 1));
    if (!earlier.empty()) return earlier.values.back();
    end = begin;
  }
  return NAN;
}

// The value of `x_curve` at each step, or at the latest step before.
StatusOr<std::vector<double>> JoinByStep(const ShownCurve& x_curve,
                                         const std::vector<int64_t>& steps) {
  ASSIGN_OR_RETURN(Columns given, x_curve.Read(steps.front(), steps.back()));
  if (given.steps == steps) return std::move(given.values);
  double latest = NAN;
  if (given.empty() || given.steps.front() > steps.front()) {
    ASSIGN_OR_RETURN(latest, ValueBefore(x_curve, steps.front()));
  }
  std::vector<double> x;
  x.reserve(steps.size());
  for (size_t next = 0; const int64_t step : steps) {
    while (next < given.size() && given.steps[next] <= step) latest = given.values[next++];
    x.push_back(latest);
  }
  return x;
}

void KeepFiniteX(PlottedPoints& points) {
  size_t kept = 0;
  for (size_t i = 0; i < points.x.size(); ++i) {
    if (!std::isfinite(points.x[i])) continue;
    points.steps[kept] = points.steps[i];
    points.x[kept] = points.x[i];
    points.values[kept++] = points.values[i];
  }
  points.steps.resize(kept);
  points.x.resize(kept);
  points.values.resize(kept);
}

}  // namespace

Axis Axis::Named(std::string_view name) {
  if (name.empty() || name == "step") return {};
  if (name == "time") return {Kind::kTime};
  if (name == "elapsed") return {Kind::kElapsed};
  constexpr std::string_view kPrefix = "metrics.";
  return {Kind::kTag, std::string(name.substr(name.starts_with(kPrefix) ? kPrefix.size() : 0))};
}

StatusOr<std::vector<ShownCurve>> ShownCurve::Find(Transaction& tx, const SeriesReader& reader,
                                                   ExperimentId experiment, std::string_view name,
                                                   std::optional<std::string_view> mode,
                                                   std::optional<int32_t> rank) {
  std::map<db::ReducedTag, std::vector<db::Series>> found;
  for (const MetricReading& reading : ReadingsOf(name)) {
    // The reading for any mode covers that for none.
    if (reading.mode == "" || (mode && reading.mode.value_or(*mode) != *mode)) continue;
    const std::optional<std::string_view> only = reading.mode ? reading.mode : mode;
    ASSIGN_OR_RETURN(std::vector<db::Series> all,
                     only ? db::ListSeriesAcrossRanks(tx, experiment, *only, reading.tag)
                          : db::ListSeriesWithTag(tx, experiment, reading.tag));
    for (db::Series& series : all) {
      if ((only || series.name.mode != kSystemMode) &&
          series.name.rank == rank.value_or(series.name.rank))
        found[{series.name.mode, series.name.tag}].push_back(std::move(series));
    }
  }

  std::vector<ShownCurve> curves;
  for (auto& [full_name, ranks] : found) {
    ShownCurve curve(reader);
    const auto is_reduced = [](const db::Series& series) {
      return series.reduction != v1::REDUCTION_NONE;
    };
    if (!rank && std::ranges::any_of(ranks, is_reduced)) {
      ASSIGN_OR_RETURN(curve.reduced_, ReducedSeries::Open(tx, reader, experiment, full_name));
    }
    if (!curve.reduced_) ranks.resize(1);
    curve.series_ = std::move(ranks);
    curves.push_back(std::move(curve));
  }
  return curves;
}

StatusOr<Columns> ShownCurve::Read(int64_t from_step, int64_t to_step) const {
  if (reduced_) return reduced_->Read(from_step, to_step);
  bool thinned = false;
  return reader_->ReadWindow(series_.front().id, {from_step, to_step}, thinned);
}

StatusOr<std::optional<PlottedCurve>> PlottedCurve::Open(Transaction& tx,
                                                         const SeriesReader& reader,
                                                         ShownCurve curve, const Axis& axis,
                                                         std::optional<int32_t> rank) {
  PlottedCurve plotted(tx, std::move(curve), axis.kind);
  const db::Series& series = plotted.curve_.series().front();
  if (axis.kind == Axis::Kind::kElapsed) plotted.running_ = RunningIntervals(reader, series);
  if (axis.kind != Axis::Kind::kTag) return plotted;

  ASSIGN_OR_RETURN(std::vector<ShownCurve> found,
                   ShownCurve::Find(tx, reader, series.experiment, axis.tag, std::nullopt, rank));
  if (found.empty()) return std::nullopt;
  // The curve's own mode comes first, then no mode, and then the mode with the most points.
  const auto preference = [&](const ShownCurve& x) {
    return std::tuple(x.name().mode == series.name.mode, x.name().mode.empty(),
                      x.series().front().written);
  };
  plotted.x_curve_ = std::move(*std::ranges::max_element(found, {}, preference));
  return plotted;
}

db::TileSet PlottedCurve::tile_set() const {
  std::string axis =
      fmt::format("{} {}", static_cast<int>(kind_), static_cast<int>(curve_.reduction()));
  if (x_curve_)
    axis += fmt::format(" {} {}", static_cast<int64_t>(x_curve_->series().front().id),
                        static_cast<int>(x_curve_->reduction()));
  return {curve_.series().front().id, axis};
}

std::vector<SeriesId> PlottedCurve::series() const {
  std::vector<SeriesId> ids;
  for (const db::Series& series : curve_.series()) ids.push_back(series.id);
  if (!x_curve_) return ids;
  for (const db::Series& series : x_curve_->series()) ids.push_back(series.id);
  return ids;
}

std::optional<int64_t> PlottedCurve::horizon() const {
  return x_curve_ ? std::min(curve_.horizon(), x_curve_->horizon()) : curve_.horizon();
}

Status PlottedCurve::Visit(int64_t from_step, int64_t to_step,
                           absl::FunctionRef<bool(const PlottedPoints&)> visit) const {
  const db::Series& series = curve_.series().front();
  std::vector<int64_t> starts;
  if (static_cast<size_t>(series.shown_points()) > kBlocksAtOnce * 1024) {
    ASSIGN_OR_RETURN(starts, db::ListBlockStarts(*tx_, series.id, from_step, to_step));
  }
  for (size_t next = kBlocksAtOnce;; next += kBlocksAtOnce) {
    const int64_t end = next < starts.size() ? starts[next] - 1 : to_step;
    ASSIGN_OR_RETURN(const PlottedPoints points, Read(from_step, end));
    if ((!points.x.empty() && !visit(points)) || end == to_step) return OkStatus();
    from_step = end + 1;
  }
}

StatusOr<PlottedPoints> PlottedCurve::Read(int64_t from_step, int64_t to_step) const {
  ASSIGN_OR_RETURN(Columns read, curve_.Read(from_step, to_step));
  PlottedPoints points{std::move(read.steps), std::move(read.times), std::move(read.values)};
  if (kind_ == Axis::Kind::kStep)
    std::ranges::transform(points.steps, points.x.begin(),
                           [](int64_t step) { return static_cast<double>(step); });
  if (kind_ == Axis::Kind::kElapsed) ToElapsed(running_, points.x);
  if (x_curve_ && !points.steps.empty()) {
    ASSIGN_OR_RETURN(points.x, JoinByStep(*x_curve_, points.steps));
  }
  if (x_curve_ || kind_ == Axis::Kind::kElapsed) KeepFiniteX(points);
  return points;
}

}  // namespace trackd
