// Queries for searching: one field of one experiment, or of all at once.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/database/database.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {

enum class Field : uint8_t {
  kId,
  kName,
  kKey,
  kProject,
  kStatus,
  kCreated,
  kDuration,
  kNotes,
  kLabel,
  kUser,
  kHost,
  kCommand,
  kCommit,
  kStartedFrom,
  kParam
};

// Visits each value that the field has, by rising experiment. The row holds the value: a status as
// its number, a param as JSON. `name` says which param.
Status ScanField(Transaction& tx, Field field, std::string_view name,
                 std::optional<ExperimentId> experiment,
                 absl::FunctionRef<void(ExperimentId experiment, Row& row)> visit);

// The metrics of an experiment are worked out and saved once it has come to rest. Any change to the
// experiment outdates them.

// Those whose saved metrics are outdated, rising.
StatusOr<std::vector<ExperimentId>> ListUnsummarized(Transaction& tx, bool even_running);

// Does nothing if the experiment has changed since `revision`.
Status SaveMetrics(Transaction& tx, ExperimentId experiment, int64_t revision,
                   std::span<const v1::Metric> metrics);

// None if they are outdated.
StatusOr<std::optional<std::vector<v1::Metric>>> LoadMetrics(Transaction& tx,
                                                             ExperimentId experiment);

// Visits the saved metrics with this tag, outdated or not, by rising experiment. The message is
// reused, and has no tag.
Status ScanMetrics(Transaction& tx, std::string_view tag, std::optional<ExperimentId> experiment,
                   absl::FunctionRef<void(ExperimentId experiment, const v1::Metric&)> visit);

// Every name that a param or a saved metric has, up to a limit. An empty project means any.
StatusOr<std::vector<std::string>> ListFieldNames(Transaction& tx, std::string_view project);

}  // namespace trackd::db
