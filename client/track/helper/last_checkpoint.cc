#include "client/track/helper/last_checkpoint.h"

#include "client/track/delivery/delivery.h"
#include "client/track/query/json.h"
#include "client/track/helper/restore.h"
#include "base/text.h"

namespace trackd {
namespace {

// What the starts of the run's experiment have left in the spool.
struct Backlog {
  std::optional<CheckpointManifest> newest;
  std::vector<std::pair<RunFolder, RunManifest>> runs;
};

Backlog FindBacklog(const RunFolder& own, const RunManifest& run) {
  Backlog backlog;
  for (const RunFolder& folder : RunFolder::List(own.spool()).value_or(std::vector<RunFolder>())) {
    const std::vector<Staged> items = folder.ListStaged();
    if (items.empty()) continue;
    const StatusOr<RunManifest> other = LoadManifest<RunManifest>(folder.manifest());
    if (!other.ok() || !MayBeOneExperiment(*other, run)) continue;
    backlog.runs.emplace_back(folder, *other);
    for (const Staged& item : items) {
      const StatusOr<CheckpointManifest> staged =
          LoadManifest<CheckpointManifest>(item.checkpoint());
      if (!staged.ok() || (!staged->has_files && staged->external_uri.empty())) continue;
      if (!backlog.newest || staged->created_at > backlog.newest->created_at)
        backlog.newest = *staged;
    }
  }
  return backlog;
}

// Without a checkpoint if there is none to go on from.
StatusOr<v1::FindCheckpointResponse> AskServer(Remote& remote, const Resumer& resumer) {
  v1::ResumeWriterRequest request;
  request.set_writer_id(resumer.run.first_writer_id());
  request.set_at_start(resumer.at_start);
  request.set_resumes(resumer.resumes());
  ASSIGN_OR_RETURN(v1::ResumeWriterResponse response, remote.ResumeWriter(request));
  return std::move(*response.mutable_found());
}

StatusOr<bool> HasCheckpoint(Remote& remote, const std::string& experiment_id) {
  v1::FindCheckpointRequest request;
  request.set_experiment_id(experiment_id);
  const StatusOr<v1::FindCheckpointResponse> found = remote.FindCheckpoint(request);
  if (absl::IsNotFound(found.status())) return false;
  RETURN_IF_ERROR(found.status());
  return found->checkpoint().has_tree() || !found->checkpoint().external_uri().empty();
}

// Where automatic steps go on from, if the answer decides that.
std::optional<int64_t> LastStepFor(const Resumer& resumer, const v1::Checkpoint* own) {
  if (own == nullptr) return resumer.at_start ? std::optional<int64_t>(-1) : std::nullopt;
  if (!resumer.resumes()) return std::nullopt;
  return own->has_logged_step() ? own->logged_step() : own->step();
}

Status CheckOffline(const RunManifest& run, const std::optional<CheckpointManifest>& staged,
                    const Path& spool, Reporter& reporter) {
  if (staged) {
    return MakeError(
        StatusCode::kFailedPrecondition,
        "the checkpoint of step {} waits in the spool, and cannot be restored offline; "
        "run `{}`, and unset TRACKD_OFFLINE",
        staged->step, SyncCommandLine(spool));
  }
  if (!run.start_from.empty())
    return MakeError(StatusCode::kFailedPrecondition,
                     "start_from cannot be restored offline; use `track checkout` beforehand");
  if (!run.key.empty())
    reporter.Warn("offline, it cannot be known whether the server has a checkpoint to resume from");
  return OkStatus();
}

}  // namespace

StatusOr<LastCheckpoint> FindLastCheckpoint(Remote& remote, const Resumer& resumer,
                                            TaskReporter& reporter) {
  // Gone once the run has ended and is delivered.
  const RunManifest run = LoadManifest<RunManifest>(resumer.run.manifest())
                              .value_or(RunManifest{.experiment_id = resumer.experiment_id});
  // Before the server is asked, so that one that is delivered meanwhile is not missed by both.
  Backlog backlog = FindBacklog(resumer.run, run);
  const std::optional<CheckpointManifest>& staged = backlog.newest;
  if (resumer.offline) {
    RETURN_IF_ERROR(CheckOffline(run, staged, resumer.run.spool(), reporter));
    return LastCheckpoint();
  }

  // The server may put the run into another experiment than it asked for.
  ASSIGN_OR_RETURN(const v1::OpenWriterResponse opened,
                   Delivery(resumer.run, run, remote, reporter).Open());
  const std::string& id =
      opened.has_experiment() ? opened.experiment().id() : resumer.experiment_id;
  if (staged) {
    ASSIGN_OR_RETURN(const bool has_any, HasCheckpoint(remote, id));
    // Worth the wait if the job would otherwise start over, or miss what it has itself just saved.
    for (const auto& [folder, manifest] : backlog.runs) {
      if (has_any && folder.path() != resumer.run.path()) continue;
      Status delivered = Delivery(folder, manifest, remote, reporter).SendStaged();
      if (absl::IsUnavailable(delivered)) return delivered;
    }
    backlog = FindBacklog(resumer.run, run);
  }
  ASSIGN_OR_RETURN(const v1::FindCheckpointResponse found, AskServer(remote, resumer));
  reporter.Pass(found.notices());
  const v1::Checkpoint& checkpoint = found.checkpoint();
  if (!found.has_checkpoint() && !run.start_from.empty())
    return NotFound(
        "start_from is {}, but there is no such checkpoint; `track show EXP` lists them",
        Quoted(run.start_from));

  const bool is_own = found.has_checkpoint() && found.experiment().id() == id;
  JsonFields fields = CheckpointFields(checkpoint, found.experiment().id());
  if (staged && (!is_own || (staged->created_at > checkpoint.created_at() &&
                             staged->step != checkpoint.step()))) {
    fields["newer_step_in_spool"] = staged->step;
    reporter.Warn(
        fmt::format("a newer checkpoint, of step {}, still waits in the spool; `{}` delivers it",
                    staged->step, SyncCommandLine(resumer.run.spool())));
  }
  if (resumer.restore_to && (checkpoint.has_tree() || !found.parts().empty())) {
    const RestoreTarget target{.writer_id = resumer.run.first_writer_id(),
                               .project = is_own ? found.experiment().project() : run.project,
                               .project_folder = resumer.project_folder,
                               .working_folder = resumer.working_folder,
                               .folder = *resumer.restore_to,
                               .is_own = is_own};
    ASSIGN_OR_RETURN(const Path restored, RestoreCheckpoint(remote, found, target, reporter));
    if (!restored.empty()) fields["restored_to"] = restored.native();
  }
  return LastCheckpoint{found.has_checkpoint() ? Param::Object(fields) : Param(),
                        LastStepFor(resumer, is_own ? &checkpoint : nullptr)};
}

}  // namespace trackd
