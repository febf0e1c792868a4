#include "client/track/delivery/delivery.h"

#include <algorithm>
#include <array>

#include "base/names.h"
#include "base/text.h"

namespace trackd {
namespace {

std::vector<Path> WatchedFolders(const RunFolder& folder, const RunManifest& run) {
  if (run.logs_path.empty()) return {folder.files()};
  return {folder.files(), run.logs_path};
}

template <typename Sender>
void KeepOnly(const std::vector<WriterManifest>& writers, std::map<std::string, Sender>& senders) {
  std::erase_if(senders, [&](const auto& sender) {
    return std::ranges::count(writers, sender.first, &WriterManifest::id) == 0;
  });
}

}  // namespace

Delivery::Delivery(RunFolder folder, RunManifest run, Remote& remote, Reporter& reporter)
    : session_(std::move(folder), std::move(run), remote, reporter),
      logs_(WatchedFolders(session_.folder(), session_.run()),
            [this](const Path& path) { return IsExcluded(path); }) {}

StatusOr<v1::OpenWriterResponse> Delivery::Open() {
  ASSIGN_OR_RETURN(const std::vector<WriterManifest> writers, Writers());
  if (writers.empty()) return v1::OpenWriterResponse();
  StatusOr<v1::OpenWriterResponse> opened = session_.Open(writers.front());
  if (IsDeleted(opened.status())) RETURN_IF_ERROR(HandleOutcome(writers.front(), opened.status()));
  return opened;
}

StatusOr<bool> Delivery::SendPoints() {
  const std::lock_guard lock(points_mutex_);
  ASSIGN_OR_RETURN(const std::vector<WriterManifest> writers, Writers());
  KeepOnly(writers, senders_);
  bool any_ended = false;
  for (const WriterManifest& writer : writers) {
    PointSender& sender = senders_.try_emplace(writer.id, session_, writer).first->second;
    RETURN_IF_ERROR(HandleOutcome(writer, sender.Send()));
    const std::optional<Ending>& ending = sender.ending();
    if (ending && ending->status == EndStatus::kKilled)
      RETURN_IF_ERROR(HandleOutcome(writer, sender.SendEnding()));
    any_ended |= ending.has_value();
  }
  RETURN_IF_ERROR(session_.ReopenIfFailed(session_.SendLosses()));
  return any_ended;
}

Status Delivery::SendStaged() {
  const std::lock_guard lock(staged_mutex_);
  ASSIGN_OR_RETURN(const std::vector<WriterManifest> writers, Writers());
  for (const WriterManifest& writer : writers) {
    RETURN_IF_ERROR(HandleOutcome(writer, staged_.Send(writer)));
  }
  return OkStatus();
}

Status Delivery::SendLogs(Urgency urgency) {
  const std::lock_guard lock(logs_mutex_);
  ASSIGN_OR_RETURN(const std::vector<WriterManifest> writers, Writers());
  RETURN_IF_ERROR(SendEvents(writers));
  // The log folder is the first writer's, and is left alone once that has gone.
  if (writers.empty() || !writers.front().parent_id.empty() || !logs_.Look(urgency))
    return OkStatus();
  const WriterManifest& writer = writers.front();
  checkpointed_ = session_.folder().ListCheckpointed();
  RETURN_IF_ERROR(session_.Open(writer).status());
  const double taken_at =
      ParseNumber<double>(ReadFile(session_.folder().logs_taken()).value_or("")).value_or(HUGE_VAL);
  LogTarget target{session_.remote(), session_.reporter(), writer.id,
                   std::min(ended_at_, taken_at)};
  return HandleOutcome(writer, logs_.Send(target, urgency));
}

Status Delivery::SendEvents(const std::vector<WriterManifest>& writers) {
  KeepOnly(writers, events_);
  for (const WriterManifest& writer : writers)
    RETURN_IF_ERROR(HandleOutcome(
        writer, events_.try_emplace(writer.id, session_, writer).first->second.Send()));
  return OkStatus();
}

Status Delivery::Settle() {
  RETURN_IF_ERROR(SendPoints().status());
  // Taken now: these can add nothing more, so what follows delivers all that they left.
  std::vector<std::string> ended;
  std::optional<double> first_ended_at;
  {
    const std::lock_guard lock(points_mutex_);
    for (const auto& [id, sender] : senders_) {
      if (!sender.ending()) continue;
      ended.push_back(id);
      if (sender.writer().parent_id.empty()) first_ended_at = sender.ended_at();
    }
  }
  if (first_ended_at) {
    const std::lock_guard lock(logs_mutex_);
    ended_at_ = *first_ended_at;
  }
  if (Exists(session_.run().logs_path)) saw_logs_ = true;
  RETURN_IF_ERROR(SendLogs(first_ended_at ? Urgency::kFinal : Urgency::kFlush));
  RETURN_IF_ERROR(SendStaged());
  RETURN_IF_ERROR(session_.ReopenIfFailed(session_.SendLosses()));

  const std::lock_guard lock(points_mutex_);
  for (const std::string& id : ended) {
    const auto sender = senders_.find(id);
    if (sender == senders_.end()) continue;
    RETURN_IF_ERROR(HandleOutcome(sender->second.writer(), sender->second.SendEnding()));
    RETURN_IF_ERROR(CheckLogsWereThere(sender->second));
    if (sender->second.IsDone()) RETURN_IF_ERROR(session_.folder().RemoveWriter(id));
  }
  return senders_.empty() ? session_.folder().RemoveIfEmpty() : OkStatus();
}

// A spool may be delivered from a machine that does not see the log folder.
Status Delivery::CheckLogsWereThere(const PointSender& sender) const {
  if (saw_logs_ || !sender.writer().parent_id.empty() || !sender.ending()->has_logs)
    return OkStatus();
  return NotFound(
      "its log folder {} is missing; run `track sync` on a machine that has the folder, or create "
      "it empty to deliver without logs",
      session_.run().logs_path);
}

bool Delivery::HasLiveProcess() {
  return std::ranges::any_of(Writers().value_or(std::vector<WriterManifest>()),
                             [](const WriterManifest& writer) {
                               return CheckLiveness(writer.process) == Liveness::kAlive;
                             });
}

StatusOr<std::vector<WriterManifest>> Delivery::Writers() {
  const std::lock_guard lock(writers_mutex_);
  ASSIGN_OR_RETURN(const std::vector<std::string> ids, session_.folder().ListWriters());
  std::erase_if(writers_,
                [&](const auto& known) { return !std::ranges::binary_search(ids, known.first); });
  std::vector<WriterManifest> writers;
  for (const std::string& id : ids) {
    if (!writers_.contains(id)) {
      StatusOr<WriterManifest> loaded =
          LoadManifest<WriterManifest>(session_.folder().writer(id).manifest());
      if (absl::IsNotFound(loaded.status())) continue;
      ASSIGN_OR_RETURN(writers_[id], std::move(loaded));
    }
    writers.push_back(writers_.at(id));
  }
  std::ranges::stable_partition(
      writers, [](const WriterManifest& writer) { return writer.parent_id.empty(); });
  return writers;
}

bool Delivery::IsExcluded(const Path& path) const {
  const RunManifest& run = session_.run();
  if (IsWithin(path, session_.folder().files())) return false;
  if (path.filename() == kReplacedFolder || path == session_.folder().spool() ||
      path == run.destination.embedded_data)
    return true;
  std::error_code ignored;
  return IsCheckpointFile(path, checkpointed_) && !is_directory(path, ignored);
}

Status Delivery::HandleOutcome(const WriterManifest& writer, Status status) {
  if (!status.ok() && IsGone(session_.folder().writer(writer.id).folder)) return OkStatus();
  if (!IsDeleted(status)) return session_.ReopenIfFailed(std::move(status));
  const RunFolder& run = session_.folder();
  ASSIGN_OR_RETURN(const Path place, run.PlaceForRefused(run.path().filename().native()));
  // Said first: the agent hangs up once the folder has gone.
  session_.reporter().Loss(
      fmt::format("{}, and accepts no more data; the undelivered data is kept in {}",
                  Message(status), place.native()));
  return Rename(run.path(), place);
}

}  // namespace trackd
