#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/id.h"
#include "base/metric_name.h"
#include "base/text.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"
#include "trackd/client.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// Looks things up on a server by what users type, and passes on its remarks.
class Finder {
 public:
  // An empty project means all, and then names are looked for in `home_project` first, which is the
  // one that `init` would use. `remote` and `reporter` must outlive the finder.
  Finder(Remote& remote, const std::string& project, Reporter& reporter,
         const std::string& home_project = "")
      : remote_(remote),
        project_(ToUtf8(project)),
        home_project_(ToUtf8(home_project)),
        reporter_(reporter) {}

  // One for a command that changes what it finds. If the home project exists, that one takes names
  // from no other. Otherwise it refuses a name that several projects have.
  Finder Strict() const;
  // For such a command that takes a filter: the project that it is limited to, or empty.
  StatusOr<std::string> ProjectToChange() const;
  const std::string& home_project() const { return home_project_; }

  Remote& remote() const { return remote_; }
  const std::string& project() const { return project_; }

  // By key, name or id prefix.
  StatusOr<v1::Experiment> Experiment(const std::string& reference,
                                      bool with_details = false) const;
  StatusOr<v1::Experiment> Experiment(const ExperimentUid& id, bool with_details = false) const;
  StatusOr<v1::DescribeExperimentResponse> Describe(const std::string& experiment_id) const;

  StatusOr<v1::ReadScalarsResponse> Scalars(const std::string& experiment_id,
                                            const std::string& tag,
                                            const ScalarsOptions& options) const;

  StatusOr<v1::ListValueSeriesResponse> ValueSeries(const std::string& experiment_id) const;

  // A bare experiment may come without a checkpoint.
  StatusOr<v1::FindCheckpointResponse> CheckpointOrCode(
      const std::string& reference, std::optional<int32_t> rank = std::nullopt) const;
  StatusOr<v1::FindCheckpointResponse> Checkpoint(const std::string& reference,
                                                  std::optional<int32_t> rank = std::nullopt) const;

  // `which` is what follows the "@" in a reference. Without it, there may be no checkpoint.
  StatusOr<v1::FindCheckpointResponse> CheckpointOrCode(
      const ExperimentUid& id, const std::string& which = "",
      std::optional<int32_t> rank = std::nullopt) const;
  StatusOr<v1::FindCheckpointResponse> Checkpoint(const ExperimentUid& id, const std::string& which,
                                                  std::optional<int32_t> rank) const;
  StatusOr<v1::FindCheckpointResponse> Checkpoint(const CheckpointUid& id) const;

  struct Query {
    std::vector<std::string> filters;
    std::vector<std::string> sort;
    std::optional<int64_t> limit;
    // The id of the experiment after which to start.
    std::string after;
    bool with_details = true;
  };
  // As many pages as it takes, as one. Has a next_after_id if there are more.
  StatusOr<v1::ListExperimentsResponse> List(const Query& query) const;

  // With details: those named, in order; or else, newest first, all that match the filters.
  StatusOr<std::vector<v1::Experiment>> Choose(const std::vector<std::string>& references,
                                               const std::vector<std::string>& filters) const;

 private:
  StatusOr<v1::FindCheckpointResponse> Find(v1::FindCheckpointRequest request,
                                            std::optional<int32_t> rank) const;

  Remote& remote_;
  const std::string project_;
  const std::string home_project_;
  bool strict_ = false;
  Reporter& reporter_;
};

// Any text as one word of a filter.
std::string FilterText(std::string_view text);

// The caller's token, with its role and project.
std::string TokenText(const v1::HelloResponse& hello);

inline std::string MetricName(const v1::Metric& metric) {
  return FullMetricName(metric.mode(), metric.tag());
}

}  // namespace trackd
