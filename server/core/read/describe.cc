#include "server/core/read/describe.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/names.h"
#include "server/core/checkpoints/checkpoint_list.h"
#include "server/core/checkpoints/provenance.h"
#include "server/core/experiments/experiments.h"
#include "server/core/search/metrics.h"
#include "server/core/series/reduced_series.h"
#include "storage/tables/annotations.h"
#include "storage/tables/checkpoints.h"
#include "storage/tables/experiments.h"

namespace trackd {
namespace {

using Description = v1::DescribeExperimentResponse;

void AddWriters(const Roster& roster, Description& description) {
  for (const db::Writer& writer : roster.writers()) {
    const db::Source& source = writer.source;
    v1::Writer& out = *description.add_writers();
    out.set_id(source.uid);
    if (writer.forked()) out.set_parent_id(source.attempt);
    out.set_rank(source.rank);
    out.set_world_size(writer.world_size);
    out.set_host(writer.host);
    out.set_pid(writer.pid);
    out.set_user(writer.user);
    out.set_command(writer.command);
    out.set_started_at(source.started_at);
    out.set_launch(source.launch);
    out.set_restart_count(source.restart_count);
    out.set_logs_folder_id(writer.logs_folder_id);
    out.set_clock_offset(source.clock_offset);
    if (source.steps.resumed) out.set_resumed_step(*source.steps.resumed);
    out.set_runs_elsewhere(writer.runs_elsewhere);
    out.set_token_name(writer.token_name);
    out.set_status(writer.status);
    out.set_reason(writer.reason);
    out.set_alive_until(source.alive_until);
    out.set_attempt(roster.AttemptOf(writer));
  }
  std::ranges::stable_sort(*description.mutable_writers(), {}, &v1::Writer::rank);
}

v1::SeriesSummary ToMessage(const db::SeriesName& name, v1::Reduction reduction,
                            const CurveSummary& summary) {
  v1::SeriesSummary out;
  out.set_rank(name.rank);
  out.set_mode(name.mode);
  out.set_tag(name.tag);
  out.set_reduction(reduction);
  out.set_count(summary.count);
  out.set_last_step(summary.last_step);
  out.set_last(summary.last);
  out.set_min(summary.min);
  out.set_max(summary.max);
  return out;
}

Status AddCheckpoints(Transaction& tx, ExperimentId experiment, Description& description) {
  ASSIGN_OR_RETURN(const CheckpointList list, CheckpointList::Load(tx, experiment));
  for (const db::Checkpoint& checkpoint : list.all()) {
    *(checkpoint.complete ? description.add_checkpoints()
                          : description.add_incomplete_checkpoints()) = checkpoint.info;
  }
  return OkStatus();
}

StatusOr<std::vector<v1::SeriesSummary>> SummarizeSeries(Transaction& tx, ExperimentId experiment) {
  std::vector<v1::SeriesSummary> summaries;
  ASSIGN_OR_RETURN(const SeriesReader reader, SeriesReader::Open(tx, experiment));
  ASSIGN_OR_RETURN(const std::vector<db::ReducedTag> tags, db::ListReducedTags(tx, experiment));
  for (const db::ReducedTag& tag : tags) {
    ASSIGN_OR_RETURN(const auto reduced, ReducedSeries::Open(tx, reader, experiment, tag));
    if (!reduced) continue;
    ASSIGN_OR_RETURN(const Columns points, reduced->Read(kFirstStep));
    CurveSummary summary;
    summary.Extend(points);
    summaries.push_back(ToMessage({0, tag.mode, tag.tag}, reduced->reduction(), summary));
  }
  ASSIGN_OR_RETURN(std::vector<db::Series> all, db::ListSeries(tx, experiment));
  for (db::Series& series : all) {
    if (!series.name.scalar) continue;
    RETURN_IF_ERROR(reader.Refresh(series));
    summaries.push_back(ToMessage(series.name, v1::REDUCTION_NONE, series.summary));
  }
  return summaries;
}

}  // namespace

StatusOr<Description> DescribeExperiment(Store& store,
                                         const v1::DescribeExperimentRequest& request) {
  Description description;
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    ASSIGN_OR_RETURN(db::Experiment experiment, GetLiveExperiment(tx, request.experiment_id()));
    RETURN_IF_ERROR(LoadDetails(tx, experiment, MetricDepth::kQuick));
    *description.mutable_experiment() = std::move(experiment.info);
    ASSIGN_OR_RETURN(const Roster roster, Roster::Load(tx, experiment.id));
    AddWriters(roster, description);
    ASSIGN_OR_RETURN(const auto provenance, ListProvenance(tx, roster));
    description.mutable_provenance()->Add(provenance.begin(), provenance.end());
    ASSIGN_OR_RETURN(const auto series, SummarizeSeries(tx, experiment.id));
    for (const v1::SeriesSummary& one : series)
      *(one.mode() == kSystemMode ? description.add_system_series() : description.add_series()) =
          one;
    RETURN_IF_ERROR(AddCheckpoints(tx, experiment.id, description));
    ASSIGN_OR_RETURN(const std::vector<v1::Notice> notices, db::ListNotices(tx, experiment.id));
    description.mutable_notices()->Add(notices.begin(), notices.end());
    return OkStatus();
  }));
  return description;
}

}  // namespace trackd
