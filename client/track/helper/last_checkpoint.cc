#include "client/track/helper/last_checkpoint.h"

#include "base/text.h"
#include "client/track/delivery/delivery.h"
#include "client/track/helper/restore.h"
#include "client/track/helper/stored.h"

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
StatusOr<v1::FindCheckpointResponse> AskServer(Remote& remote, const ask::LastCheckpoint& job) {
  v1::ResumeWriterRequest request;
  request.set_writer_id(RunFolder(job.run).first_writer_id());
  request.set_at_start(job.at_start);
  request.set_resumes(job.resumes());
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
std::optional<int64_t> LastStepFor(const ask::LastCheckpoint& job, const v1::Checkpoint* own) {
  if (own == nullptr) return job.at_start ? std::optional<int64_t>(-1) : std::nullopt;
  if (!job.resumes()) return std::nullopt;
  return own->has_logged_step() ? own->logged_step() : own->step();
}

const char* OriginArgument(const RunManifest& run) {
  return run.forks ? "fork_from" : "start_from";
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
                     "{} cannot be restored offline; use `track checkout` beforehand",
                     OriginArgument(run));
  if (!run.key.empty())
    reporter.Warn(
        "in offline mode, trackd cannot check whether the server has a checkpoint to resume from");
  return OkStatus();
}

// Delivering takes time. It is worth that if the job would otherwise start over, or miss what it
// has just saved itself.
Status DeliverNeeded(Remote& remote, const Backlog& backlog, const RunFolder& own,
                     const std::string& experiment_id, Reporter& reporter) {
  ASSIGN_OR_RETURN(const bool has_any, HasCheckpoint(remote, experiment_id));
  for (const auto& [folder, manifest] : backlog.runs) {
    if (has_any && folder.path() != own.path()) continue;
    Status delivered = Delivery(folder, manifest, remote, reporter).SendStaged();
    if (absl::IsUnavailable(delivered)) return delivered;
  }
  return OkStatus();
}

bool IsNewer(const CheckpointManifest& staged, const v1::Checkpoint* own) {
  return own == nullptr || (staged.created_at > own->created_at() && staged.step != own->step());
}

}  // namespace

StatusOr<ask::LastCheckpoint::Answer> FindLastCheckpoint(Remote& remote,
                                                         const ask::LastCheckpoint& job,
                                                         TaskReporter& reporter) {
  const RunFolder folder(job.run);
  // The manifest is gone once the run has ended and is delivered.
  const RunManifest run = LoadManifest<RunManifest>(folder.manifest())
                              .value_or(RunManifest{.experiment_id = job.experiment.text});
  // Look before asking the server, so that a checkpoint delivered in between is seen by one of
  // them.
  Backlog backlog = FindBacklog(folder, run);
  if (job.offline) {
    RETURN_IF_ERROR(CheckOffline(run, backlog.newest, folder.spool(), reporter));
    return ask::LastCheckpoint::Answer();
  }
  ASSIGN_OR_RETURN(const v1::OpenWriterResponse opened,
                   Delivery(folder, run, remote, reporter).Open());
  const std::string& id = opened.has_experiment() ? opened.experiment().id() : job.experiment.text;
  if (backlog.newest) {
    RETURN_IF_ERROR(DeliverNeeded(remote, backlog, folder, id, reporter));
    backlog = FindBacklog(folder, run);
  }

  ASSIGN_OR_RETURN(const v1::FindCheckpointResponse found, AskServer(remote, job));
  reporter.Pass(found.notices());
  if (!found.has_checkpoint() && !run.start_from.empty())
    return NotFound("{} is {}, but there is no such checkpoint; `track show EXP` lists them",
                    OriginArgument(run), Quoted(run.start_from));
  // Null if there is none, or if it is that of start_from.
  const v1::Checkpoint* own =
      found.has_checkpoint() && found.experiment().id() == id ? &found.checkpoint() : nullptr;

  StoredCheckpoint checkpoint = ToStored(found.checkpoint(), found.experiment().id());
  if (backlog.newest && IsNewer(*backlog.newest, own)) {
    checkpoint.newer_step_in_spool = backlog.newest->step;
    reporter.Warn(
        fmt::format("a newer checkpoint, of step {}, still waits in the spool; `{}` delivers it",
                    backlog.newest->step, SyncCommandLine(folder.spool())));
  }
  if (job.restore_to && (found.checkpoint().has_tree() || !found.parts().empty())) {
    const RestoreTarget target{
        .writer_id = folder.first_writer_id(),
        .project = own != nullptr ? found.experiment().project() : run.project,
        .project_folder = job.project_folder,
        .working_folder = job.working_folder,
        .folder = *job.restore_to,
        .is_own = own != nullptr};
    ASSIGN_OR_RETURN(checkpoint.restored_to, RestoreCheckpoint(remote, found, target, reporter));
  }
  ask::LastCheckpoint::Answer answer{.last_step = LastStepFor(job, own)};
  if (own == nullptr && run.forks && job.resumes()) answer.last_step = checkpoint.step;
  if (found.has_checkpoint()) answer.checkpoint = std::move(checkpoint);
  return answer;
}

}  // namespace trackd
