#include "server/core/ingest.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "server/core/series_writer.h"
#include "server/core/trash.h"
#include "server/core/writers.h"
#include "storage/base/id.h"
#include "storage/base/names.h"

namespace trackd {
namespace {

StatusOr<NewPoints> Parse(const v1::SeriesPoints& given, const v1::AppendPointsRequest& request) {
  RETURN_IF_ERROR(CheckMode(given.mode()));
  RETURN_IF_ERROR(CheckTag("tag", given.tag()));
  const v1::Points& sent = given.points();
  NewPoints parsed{.name = {.mode = given.mode(), .tag = given.tag()},
                   .reduction = given.reduction(),
                   .points = {.steps = {sent.steps().begin(), sent.steps().end()},
                              .times = {sent.wall_times().begin(), sent.wall_times().end()},
                              .positions = {given.positions().begin(), given.positions().end()},
                              .values = {sent.values().begin(), sent.values().end()}}};
  Columns& points = parsed.points;
  if (points.positions.empty()) points.positions.assign(points.size(), request.end());
  const size_t size = points.size();
  if (points.times.size() != size || points.values.size() != size ||
      points.positions.size() != size) {
    return Invalid("the columns of {} differ in length", Quoted(given.tag()));
  }
  if (size > 0 &&
      (!std::ranges::is_sorted(points.positions) || points.positions.front() <= request.begin() ||
       points.positions.back() > request.end())) {
    return Invalid("the positions of {} fall, or lie outside (begin, end]", Quoted(given.tag()));
  }
  if (!std::ranges::all_of(points.times, [](double time) { return std::isfinite(time); })) {
    return Invalid("a wall time of {} is not finite", Quoted(given.tag()));
  }
  if (!v1::Reduction_IsValid(given.reduction())) {
    return Invalid("the reduction of {} is unknown; upgrade the server", Quoted(given.tag()));
  }
  return parsed;
}

struct ParsedRequest {
  std::vector<NewPoints> series;
  std::vector<Status> refusals;
};

ParsedRequest Parse(const v1::AppendPointsRequest& request) {
  ParsedRequest parsed;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const v1::SeriesPoints& given : request.series()) {
    StatusOr<NewPoints> series = seen.emplace(given.mode(), given.tag()).second
                                     ? Parse(given, request)
                                     : Invalid("{} is in one request twice", Quoted(given.tag()));
    if (series.ok()) {
      parsed.series.push_back(*std::move(series));
    } else {
      parsed.refusals.push_back(series.status());
    }
  }
  return parsed;
}

Status StoreNewPoints(Transaction& tx, db::Writer& writer, const v1::AppendPointsRequest& request,
                      ParsedRequest parsed, Notices& notices) {
  db::Source& source = writer.source;
  if (request.begin() > source.mark) {
    RETURN_IF_ERROR(notices.Loss(fmt::format(
        "points of writer {} between positions {} and {} are missing; was the server restored from "
        "a backup, or the spool deleted?",
        ShortId(source.uid), source.mark, request.begin())));
  }
  for (const Status& refusal : parsed.refusals) {
    RETURN_IF_ERROR(notices.Loss("points not stored: " + Message(refusal)));
  }
  for (NewPoints& series : parsed.series) {
    series.name.rank = source.rank;
    series.points.KeepPositions(source.mark, request.end());
  }
  if (request.has_last_step()) writer.last_step = request.last_step();
  return WritePoints(tx, source, std::move(parsed.series), request.end(), notices);
}

}  // namespace

StatusOr<v1::AppendPointsResponse> AppendPoints(Store& store,
                                                const v1::AppendPointsRequest& request) {
  if (request.begin() < 0 || request.end() < request.begin() ||
      (request.end() == request.begin() && !request.series().empty())) {
    return Invalid("points need 0 <= begin < end, not {} and {}", request.begin(), request.end());
  }
  ParsedRequest parsed = Parse(request);
  v1::AppendPointsResponse response;
  RETURN_IF_ERROR(store.database().Write([&](Transaction& tx) -> Status {
    ASSIGN_OR_RETURN(db::Writer writer, db::GetWriter(tx, request.writer_id()));
    if (request.end() > writer.source.mark) {
      Notices notices(tx, writer.source.experiment, *response.mutable_notices());
      RETURN_IF_ERROR(StoreNewPoints(tx, writer, request, std::move(parsed), notices));
    }
    ASSIGN_OR_RETURN(const db::Experiment experiment,
                     db::GetExperiment(tx, writer.source.experiment));
    // Once for each stay in the trash.
    if (experiment.trashed() && writer.heard_at <= experiment.info.trashed_at())
      *response.add_notices() = InTrashNotice(experiment);
    response.set_position(writer.source.mark);
    return SaveHeartbeat(tx, writer, store.Now(), request.alive_at());
  }));
  return response;
}

}  // namespace trackd
