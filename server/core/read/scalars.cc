#include "server/core/read/scalars.h"

#include <algorithm>
#include <functional>

#include "base/metric_name.h"
#include "base/names.h"
#include "base/suggest.h"
#include "base/text.h"
#include "server/core/experiments/experiments.h"
#include "server/core/series/reduced_series.h"
#include "server/core/store/messages.h"
#include "storage/formats/series/downsample.h"
#include "storage/tables/experiments.h"
#include "storage/tables/points.h"

namespace trackd {
namespace {

// Well within the size of a request, also after a page has been filled up to a block's end.
constexpr size_t kPointsPerRead = 100'000;

StatusOr<Scalars> ReadCurve(Transaction& tx, const db::Experiment& experiment,
                            const v1::ReadScalarsRequest& request) {
  SeriesReader::Window window;
  if (request.has_from_step()) window.from_step = request.from_step();
  if (request.has_to_step()) window.to_step = request.to_step();
  ASSIGN_OR_RETURN(const SeriesReader reader, SeriesReader::Open(tx, experiment.id));
  std::optional<ReducedSeries> reduced;
  if (!request.has_rank() && !request.all()) {
    ASSIGN_OR_RETURN(
        reduced, ReducedSeries::Open(tx, reader, experiment.id, {request.mode(), request.tag()}));
  }
  ASSIGN_OR_RETURN(const auto series,
                   db::FindSeries(tx, experiment.id,
                                  {request.has_rank() ? request.rank() : reader.LowestRank(),
                                   request.mode(), request.tag()}));
  if (!series && !reduced) {
    for (const MetricReading& reading : ReadingsOf(request.tag())) {
      if (!request.mode().empty() || reading.mode.value_or("").empty()) continue;
      ASSIGN_OR_RETURN(const auto ranks,
                       db::ListSeriesAcrossRanks(tx, experiment.id, *reading.mode, reading.tag));
      if (ranks.empty()) continue;
      v1::ReadScalarsRequest split = request;
      split.set_mode(ranks.front().name.mode);
      split.set_tag(ranks.front().name.tag);
      return ReadCurve(tx, experiment, split);
    }
    return NoSuchSeries(tx, experiment, {request.rank(), request.mode(), request.tag()});
  }

  Scalars scalars;
  if (reduced || request.all()) {
    ASSIGN_OR_RETURN(scalars.points, reduced ? reduced->Read(window.from_step, window.to_step)
                                             : reader.ReadAll(series->id));
    scalars.points.KeepSteps(window.from_step, window.to_step);
    return scalars;
  }
  if (request.max_points() > 0 &&
      std::max(series->written, series->shown_points()) > request.max_points()) {
    // First the outlines alone, which tell the ends of the curve.
    window.stretches.emplace();
    ASSIGN_OR_RETURN(scalars.points, reader.ReadWindow(series->id, window, scalars.downsampled));
    if (!std::exchange(scalars.downsampled, false)) return scalars;
    window.stretches = Stretches::For(scalars.points.steps.front(), scalars.points.steps.back(),
                                      request.max_points());
  }
  ASSIGN_OR_RETURN(scalars.points, reader.ReadWindow(series->id, window, scalars.downsampled));
  return scalars;
}

}  // namespace

Status NoSuchSeries(Transaction& tx, const db::Experiment& experiment,
                    const db::SeriesName& wanted) {
  ASSIGN_OR_RETURN(std::vector<db::Series> all, db::ListSeries(tx, experiment.id));
  const auto has_tag = [&](const db::Series& series) { return series.name.tag == wanted.tag; };
  const bool is_of_other_kind = std::ranges::any_of(all, has_tag);
  std::erase_if(all, [&](const db::Series& series) {
    const bool hidden =
        series.name.mode == kSystemMode && wanted.mode != kSystemMode && !has_tag(series);
    return series.name.scalar != wanted.scalar || hidden;
  });
  const bool tag_is_known = std::ranges::any_of(all, has_tag);
  if (is_of_other_kind && !tag_is_known) {
    return NotFound("{} of {} is {}", Quoted(wanted.tag), Quoted(experiment.info.name()),
                    wanted.scalar
                        ? "not scalar; read it with values() in Python, or see it in TensorBoard"
                        : "scalar; read it with scalars()");
  }
  Suggester suggester(wanted.tag);
  for (const db::Series& series : all) suggester.Consider(series.name.tag);
  if (tag_is_known) std::erase_if(all, std::not_fn(has_tag));

  const auto describe = [](const db::SeriesName& name) {
    return fmt::format("{}{}{}", Quoted(name.tag),
                       name.mode.empty() ? "" : " in mode " + Quoted(name.mode),
                       name.rank == 0 ? "" : fmt::format(" of rank {}", name.rank));
  };
  constexpr size_t kShown = 8;
  std::string known;
  if (all.empty()) known = wanted.scalar ? "no scalars yet" : "no values yet";
  for (size_t i = 0; i < std::min(all.size(), kShown); ++i)
    known += (i > 0 ? ", " : "") + describe(all[i].name);
  return NotFound("{} has no series {}; it has {}{}{}", Quoted(experiment.info.name()),
                  describe(wanted), known, all.size() > kShown ? ", ..." : "",
                  tag_is_known ? "" : suggester.Question());
}

StatusOr<Scalars> ReadScalars(Store& store, const v1::ReadScalarsRequest& request) {
  const auto max_points = static_cast<size_t>(request.max_points());
  if (request.max_points() < 0 || (max_points > 0 && max_points < kFewestSamples)) {
    return Invalid("cannot downsample to {} points; ask for {} or more", request.max_points(),
                   kFewestSamples);
  }
  if (max_points > 0 && request.all())
    return Invalid("superseded points cannot be downsampled; ask for one or the other");
  ASSIGN_OR_RETURN(Scalars scalars,
                   store.database().ReadValue([&](Transaction& tx) -> StatusOr<Scalars> {
                     ASSIGN_OR_RETURN(const db::Experiment experiment,
                                      GetLiveExperiment(tx, request.experiment_id()));
                     return ReadCurve(tx, experiment, request);
                   }));
  if (max_points == 0 || scalars.points.size() <= max_points) return scalars;
  return Scalars{Downsample(scalars.points, max_points), true};
}

StatusOr<v1::ReadWriterPointsResponse> ReadWriterPoints(
    Store& store, const v1::ReadWriterPointsRequest& request) {
  return store.database().ReadValue([&](Transaction& tx) -> StatusOr<v1::ReadWriterPointsResponse> {
    ASSIGN_OR_RETURN(const db::Writer writer, db::GetWriter(tx, request.writer_id()));
    const db::Source& source = writer.source;
    ASSIGN_OR_RETURN(const db::PointsPage page,
                     db::ReadPointsAfter(tx, source.id, request.after(),
                                         std::max(source.acknowledged_position, request.after()),
                                         kPointsPerRead));
    v1::ReadWriterPointsResponse response;
    v1::AppendPointsRequest& sent = *response.mutable_points();
    sent.set_writer_id(source.uid);
    sent.set_begin(request.after());
    sent.set_end(page.end);
    sent.set_alive_at(source.alive_until);
    if (writer.last_step) sent.set_last_step(*writer.last_step);
    for (const auto& [id, points] : page.batch) {
      ASSIGN_OR_RETURN(const db::Series series, db::GetSeries(tx, id));
      v1::SeriesPoints& out = *sent.add_series();
      out.set_mode(series.name.mode);
      out.set_tag(series.name.tag);
      out.set_reduction(series.reduction);
      *out.mutable_points() = ToMessage(points, 0, points.size());
      out.mutable_positions()->Add(points.positions.begin(), points.positions.end());
    }
    return response;
  });
}

}  // namespace trackd
