// Queries on the store's identity, experiments, their params and their notices.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/metadata/database.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {

struct StoreInfo {
  std::string id;
  // Rises with every change to any experiment.
  int64_t revision = 0;
};

StatusOr<StoreInfo> GetStoreInfo(Transaction& tx);

struct Experiment {
  int64_t id = 0;
  v1::Experiment info;  // Without params.
};

// Both fail with NotFound.
StatusOr<Experiment> GetExperiment(Transaction& tx, int64_t id);
StatusOr<Experiment> GetExperiment(Transaction& tx, std::string_view uid);

enum class Match : uint8_t { kKey, kName, kIdPrefix };

// Newest first. An empty project means any.
StatusOr<std::vector<Experiment>> FindExperiments(Transaction& tx, std::string_view project,
                                                  Match match, std::string_view text);

struct ExperimentRange {
  std::string project;  // Empty for all.
  int64_t changed_after = 0;
  // Start after the experiment with this id, if given.
  std::string after;
};

// Visits experiments newest first, until `visit` returns false.
Status ScanExperiments(Transaction& tx, const ExperimentRange& range,
                       absl::FunctionRef<StatusOr<bool>(Experiment)> visit);

StatusOr<bool> IsFolderTaken(Transaction& tx, std::string_view folder);
StatusOr<int64_t> CountNamesakes(Transaction& tx, std::string_view project, std::string_view name);

StatusOr<int64_t> InsertExperiment(Transaction& tx, const v1::Experiment& info);
Status SetExperimentStatus(Transaction& tx, int64_t id, v1::Status status);

// Records that the experiment has changed, and returns its new revision.
StatusOr<int64_t> TouchExperiment(Transaction& tx, int64_t id);

Status PutParam(Transaction& tx, int64_t experiment, std::string_view name, std::string_view json,
                bool replace);
// The param's JSON.
StatusOr<std::optional<std::string>> FindParam(Transaction& tx, int64_t experiment,
                                               std::string_view name);
Status LoadParams(Transaction& tx, Experiment& experiment);

// An experiment has one notice per topic. False if it had one already.
StatusOr<bool> InsertNotice(Transaction& tx, int64_t experiment, std::string_view topic,
                            const v1::Notice& notice);
StatusOr<std::vector<v1::Notice>> ListNotices(Transaction& tx, int64_t experiment);

}  // namespace trackd::db
