// Queries on what is said of an experiment: params, labels, notes, origin, retention and notices.
#pragma once

#include <optional>
#include <vector>

#include "storage/tables/experiments.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {

Status PutParam(Transaction& tx, int64_t experiment, std::string_view name, std::string_view json,
                bool replace);
Status PutLabel(Transaction& tx, int64_t experiment, std::string_view label);
Status DeleteLabel(Transaction& tx, int64_t experiment, std::string_view label);
Status PutNotes(Transaction& tx, int64_t experiment, std::string_view notes);

// The checkpoint from which it started, or 0.
StatusOr<int64_t> GetOrigin(Transaction& tx, int64_t experiment);
Status SetOrigin(Transaction& tx, int64_t experiment, int64_t checkpoint);

// An experiment of 0 stands for the project's default. None removes the policy.
Status SetRetention(Transaction& tx, std::string_view project, int64_t experiment,
                    const std::optional<v1::Retention>& retention);
StatusOr<std::optional<v1::Retention>> FindRetention(Transaction& tx, std::string_view project,
                                                     int64_t experiment);

// Fills in the params and the other details, but for the metrics.
Status LoadDetails(Transaction& tx, Experiment& experiment);

// An experiment has one notice per topic. False if it had one already.
StatusOr<bool> InsertNotice(Transaction& tx, int64_t experiment, std::string_view topic,
                            const v1::Notice& notice);
StatusOr<std::vector<v1::Notice>> ListNotices(Transaction& tx, int64_t experiment);

}  // namespace trackd::db
