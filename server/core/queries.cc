#include "server/core/queries.h"

#include <algorithm>
#include <functional>
#include <map>

#include "server/core/filter_match.h"
#include "server/core/log_content.h"
#include "server/core/messages.h"
#include "server/core/reduced_series.h"
#include "storage/base/text.h"
#include "storage/metadata/experiments.h"

namespace trackd {
namespace {

constexpr int kMaxPageSize = 1000;
constexpr size_t kMaxPageBytes = 2 << 20;
constexpr int64_t kLogBytesPerRead = 2 << 20;

// Names what the experiment does have, since the usual mistake is a missing mode or rank.
Status NoSuchSeries(Transaction& tx, const db::Experiment& experiment,
                    const v1::ReadScalarsRequest& request) {
  ASSIGN_OR_RETURN(std::vector<db::Series> all, db::ListSeries(tx, experiment.id));
  std::erase_if(all, [](const db::Series& series) { return !series.name.scalar; });
  const auto has_tag = [&](const db::Series& series) { return series.name.tag == request.tag(); };
  if (std::ranges::any_of(all, has_tag)) std::erase_if(all, std::not_fn(has_tag));
  const auto describe = [&](int32_t rank, const std::string& mode, const std::string& tag) {
    return fmt::format("{}{}{}", Quoted(tag), mode.empty() ? "" : " in mode " + Quoted(mode),
                       rank == 0 && !request.has_rank() ? "" : fmt::format(" of rank {}", rank));
  };
  constexpr size_t kShown = 8;
  std::string known = all.empty() ? "no scalars yet" : "";
  for (size_t i = 0; i < std::min(all.size(), kShown); ++i) {
    const db::SeriesName& name = all[i].name;
    known += (i > 0 ? ", " : "") + describe(name.rank, name.mode, name.tag);
  }
  return NotFound("{} has no series {}; it has {}{}", Quoted(experiment.info.name()),
                  describe(request.rank(), request.mode(), request.tag()), known,
                  all.size() > kShown ? ", ..." : "");
}

}  // namespace

StatusOr<v1::ListExperimentsResponse> ListExperiments(Store& store,
                                                      const v1::ListExperimentsRequest& request) {
  const int page_size =
      request.page_size() > 0 ? std::min(request.page_size(), kMaxPageSize) : kMaxPageSize;
  std::vector<Filter> filters;
  for (const std::string& text : request.filters()) {
    ASSIGN_OR_RETURN(filters.emplace_back(), ParseFilter(text, store.Now()));
  }
  v1::ListExperimentsResponse response;
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    ASSIGN_OR_RETURN(const db::StoreInfo info, db::GetStoreInfo(tx));
    response.set_store_id(info.id);
    response.set_revision(info.revision);
    size_t bytes = 0;
    return db::ScanExperiments(
        tx, {request.project(), request.changed_after(), request.page_token()},
        [&](db::Experiment experiment) -> StatusOr<bool> {
          if (response.experiments_size() == page_size || bytes > kMaxPageBytes) {
            response.set_next_page_token(response.experiments().rbegin()->id());
            return false;
          }
          ASSIGN_OR_RETURN(const bool matches, MatchesAll(tx, experiment, filters));
          if (!matches) return true;
          if (!request.omit_params()) RETURN_IF_ERROR(db::LoadParams(tx, experiment));
          bytes += experiment.info.ByteSizeLong();
          *response.add_experiments() = std::move(experiment.info);
          return true;
        });
  }));
  return response;
}

StatusOr<v1::FindExperimentResponse> FindExperiment(Store& store,
                                                    const v1::FindExperimentRequest& request) {
  const std::string& reference = request.reference();
  if (reference.empty()) return Invalid("give an experiment's name, key or id");
  return store.database().ReadValue([&](Transaction& tx) -> StatusOr<v1::FindExperimentResponse> {
    for (const db::Match match : {db::Match::kKey, db::Match::kName, db::Match::kIdPrefix}) {
      ASSIGN_OR_RETURN(const auto found,
                       db::FindExperiments(tx, request.project(), match, reference));
      if (found.empty()) continue;
      if (match == db::Match::kIdPrefix && found.size() > 1) {
        return Invalid("{} ids start with {}; give more digits", found.size(), Quoted(reference));
      }
      v1::FindExperimentResponse response;
      *response.mutable_experiment() = found.front().info;
      response.set_matches(static_cast<int32_t>(found.size()));
      return response;
    }
    return NotFound("no experiment{} has the name, key or id {}; `track ls` lists them",
                    request.project().empty() ? "" : " in project " + Quoted(request.project()),
                    Quoted(reference));
  });
}

StatusOr<Columns> ReadScalars(Store& store, const v1::ReadScalarsRequest& request) {
  return store.database().ReadValue([&](Transaction& tx) -> StatusOr<Columns> {
    ASSIGN_OR_RETURN(const db::Experiment experiment,
                     db::GetExperiment(tx, request.experiment_id()));
    ASSIGN_OR_RETURN(const SeriesReader reader, SeriesReader::Open(tx, experiment.id));
    if (!request.has_rank() && !request.all()) {
      ASSIGN_OR_RETURN(const auto reduced, ReducedSeries::Open(tx, reader, experiment.id,
                                                               {request.mode(), request.tag()}));
      if (reduced) return reduced->Read(kFirstStep);
    }
    ASSIGN_OR_RETURN(const auto series,
                     db::FindSeries(tx, experiment.id,
                                    {request.has_rank() ? request.rank() : reader.LowestRank(),
                                     request.mode(), request.tag()}));
    if (!series) return NoSuchSeries(tx, experiment, request);
    if (request.all()) return reader.ReadAll(series->id);
    ASSIGN_OR_RETURN(Curve curve, reader.ReadCurve(series->id, kFirstStep, reader.marks()));
    return std::move(curve.points);
  });
}

StatusOr<v1::ListLogFilesResponse> ListLogFiles(Store& store,
                                                const v1::ListLogFilesRequest& request) {
  ASSIGN_OR_RETURN(
      const std::vector<db::LogFile> files,
      store.database().ReadValue([&](Transaction& tx) -> StatusOr<std::vector<db::LogFile>> {
        ASSIGN_OR_RETURN(const auto experiment, db::GetExperiment(tx, request.experiment_id()));
        return db::ListLogFiles(tx, experiment.id, 0);
      }));
  std::map<std::pair<int32_t, std::string_view>, const db::LogFile*> newest;
  for (const db::LogFile& file : files) newest[{file.rank, file.place}] = &file;
  v1::ListLogFilesResponse response;
  for (const auto& [place, file] : newest) *response.add_files() = ToMessage(*file);
  return response;
}

StatusOr<v1::ReadLogFileResponse> ReadLogFile(Store& store, const v1::ReadLogFileRequest& request) {
  if (request.offset() < 0) return Invalid("an offset cannot be negative");
  v1::ReadLogFileResponse response;
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    ASSIGN_OR_RETURN(db::LogFile file, db::GetLogFile(tx, request.file_id()));
    LogReader reader(tx, store.packs(), std::move(file));
    ASSIGN_OR_RETURN(*response.mutable_data(), reader.Read(request.offset(), kLogBytesPerRead));
    return OkStatus();
  }));
  return response;
}

}  // namespace trackd
