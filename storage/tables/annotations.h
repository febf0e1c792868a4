// Queries on an experiment's params, labels, notes, origin, retention and notices.
#pragma once

#include <optional>
#include <vector>

#include "storage/tables/experiments.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {

Status PutParam(Transaction& tx, ExperimentId experiment, std::string_view name,
                std::string_view json, bool replace);
Status PutLabel(Transaction& tx, ExperimentId experiment, std::string_view label);
Status DeleteLabel(Transaction& tx, ExperimentId experiment, std::string_view label);
Status PutNotes(Transaction& tx, ExperimentId experiment, std::string_view notes);

// The origin is the checkpoint from which the experiment started, if any.
StatusOr<CheckpointId> GetOrigin(Transaction& tx, ExperimentId experiment);
Status SetOrigin(Transaction& tx, ExperimentId experiment, CheckpointId checkpoint, bool is_fork);
// The step of that checkpoint, if the experiment is a fork.
StatusOr<std::optional<int64_t>> FindForkStep(Transaction& tx, ExperimentId experiment);
// As DescribeExperimentResponse has them.
StatusOr<std::vector<v1::Origin>> ListDescendants(Transaction& tx, const Experiment& experiment);

// kNoExperiment sets the project's default. An unset `retention` removes the policy.
Status SetRetention(Transaction& tx, std::string_view project, ExperimentId experiment,
                    const std::optional<v1::Retention>& retention);
StatusOr<std::optional<v1::Retention>> FindRetention(Transaction& tx, std::string_view project,
                                                     ExperimentId experiment);

// Fills in the params and the other details, except the metrics.
Status LoadDetails(Transaction& tx, Experiment& experiment);

// An experiment has one notice per topic. False if it had one already.
StatusOr<bool> InsertNotice(Transaction& tx, ExperimentId experiment, std::string_view topic,
                            const v1::Notice& notice);
StatusOr<std::vector<v1::Notice>> ListNotices(Transaction& tx, ExperimentId experiment);

}  // namespace trackd::db
