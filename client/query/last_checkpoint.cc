#include "client/query/last_checkpoint.h"

#include "client/agent/delivery.h"
#include "client/query/json.h"
#include "storage/base/text.h"

namespace trackd {
namespace {

// The newest that any start of the run's experiment has left in the spool.
std::optional<CheckpointManifest> NewestStaged(const RunFolder& own, const RunManifest& run) {
  std::optional<CheckpointManifest> newest;
  for (const RunFolder& folder : RunFolder::List(own.spool()).value_or(std::vector<RunFolder>())) {
    const std::vector<Staged> items = folder.ListStaged();
    if (items.empty()) continue;
    const StatusOr<RunManifest> other = LoadManifest<RunManifest>(folder.manifest());
    if (!other.ok() || !MayBeOneExperiment(*other, run)) continue;
    for (const Staged& item : items) {
      const StatusOr<CheckpointManifest> staged =
          LoadManifest<CheckpointManifest>(item.checkpoint());
      if (!staged.ok() || (!staged->has_files && staged->reference.empty())) continue;
      if (!newest || staged->created_at > newest->created_at) newest = *staged;
    }
  }
  return newest;
}

// Without a checkpoint if there is none to go on from.
StatusOr<v1::FindCheckpointResponse> AskServer(Remote& remote, const std::string& id, int32_t rank,
                                               const std::string& start_from) {
  v1::FindCheckpointRequest request;
  request.set_reference(id);
  for (const bool own : {true, false}) {
    own ? request.set_rank(rank) : request.clear_rank();
    ASSIGN_OR_RETURN(v1::FindCheckpointResponse found, remote.FindCheckpoint(request));
    if (found.checkpoint().has_tree() || !found.checkpoint().reference().empty()) return found;
  }
  if (start_from.empty()) return v1::FindCheckpointResponse();
  v1::FindExperimentRequest details;
  details.set_reference(id);
  details.set_with_details(true);
  ASSIGN_OR_RETURN(const v1::FindExperimentResponse experiment, remote.FindExperiment(details));
  if (!experiment.experiment().has_started_from())
    return NotFound(
        "start_from is {}, but there is no such checkpoint; `track show EXP` lists them",
        Quoted(start_from));
  request.set_reference(experiment.experiment().started_from().checkpoint_id());
  return remote.FindCheckpoint(request);
}

StatusOr<Param> WhenOffline(const RunManifest& run, const std::optional<CheckpointManifest>& staged,
                            const Path& spool, Reporter& reporter) {
  if (staged) {
    return Error(StatusCode::kFailedPrecondition,
                 "the checkpoint of step {} waits in the spool, and cannot be restored offline; "
                 "run `{}`, and unset TRACKD_OFFLINE",
                 staged->step, SyncCommandLine(spool));
  }
  if (!run.start_from.empty())
    return Error(StatusCode::kFailedPrecondition,
                 "start_from cannot be restored offline; use `track checkout` beforehand");
  if (!run.key.empty())
    reporter.Warn("offline, it cannot be known whether the server has a checkpoint to resume from");
  return Param();
}

}  // namespace

StatusOr<Param> FindLastCheckpoint(Remote& remote, const Resumer& resumer, Reporter& reporter) {
  // Gone once the run has ended and is delivered.
  const RunManifest run = LoadManifest<RunManifest>(resumer.run.manifest())
                              .value_or(RunManifest{.experiment_id = resumer.experiment_id});
  // Before the server is asked, so that one that is delivered meanwhile is not missed by both.
  const std::optional<CheckpointManifest> staged = NewestStaged(resumer.run, run);
  if (resumer.offline) return WhenOffline(run, staged, resumer.run.spool(), reporter);

  // The server may put the run into another experiment than it asked for.
  ASSIGN_OR_RETURN(const v1::OpenWriterResponse opened,
                   Delivery(resumer.run, run, remote, reporter).Open());
  const std::string& id =
      opened.has_experiment() ? opened.experiment().id() : resumer.experiment_id;
  ASSIGN_OR_RETURN(const v1::FindCheckpointResponse found,
                   AskServer(remote, id, resumer.rank, run.start_from));
  JsonFields fields = CheckpointFields(found.checkpoint(), found.experiment().id());
  const bool is_own = found.experiment().id() == id;
  if (staged && (!is_own || (staged->created_at > found.checkpoint().created_at() &&
                             staged->step != found.checkpoint().step()))) {
    fields["newer_step_in_spool"] = staged->step;
    reporter.Warn(
        fmt::format("a newer checkpoint, of step {}, still waits in the spool; `{}` delivers it",
                    staged->step, SyncCommandLine(resumer.run.spool())));
  }
  return found.has_checkpoint() ? Param::Object(fields) : Param();
}

}  // namespace trackd
