// Queries on what is said of an experiment: params, labels, notes, origin, retention and notices.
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

// The checkpoint from which it started, if any.
StatusOr<CheckpointId> GetOrigin(Transaction& tx, ExperimentId experiment);
Status SetOrigin(Transaction& tx, ExperimentId experiment, CheckpointId checkpoint);

// kNoExperiment stands for the project's default. None removes the policy.
Status SetRetention(Transaction& tx, std::string_view project, ExperimentId experiment,
                    const std::optional<v1::Retention>& retention);
StatusOr<std::optional<v1::Retention>> FindRetention(Transaction& tx, std::string_view project,
                                                     ExperimentId experiment);

// Fills in the params and the other details, but for the metrics.
Status LoadDetails(Transaction& tx, Experiment& experiment);

// An experiment has one notice per topic. False if it had one already.
StatusOr<bool> InsertNotice(Transaction& tx, ExperimentId experiment, std::string_view topic,
                            const v1::Notice& notice);
StatusOr<std::vector<v1::Notice>> ListNotices(Transaction& tx, ExperimentId experiment);

}  // namespace trackd::db
