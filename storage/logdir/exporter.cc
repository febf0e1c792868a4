#include "storage/logdir/exporter.h"

#include <algorithm>

#include "storage/base/id.h"
#include "storage/base/names.h"

namespace trackd {
namespace {

constexpr Seconds kCheckInterval{1};
constexpr size_t kChecksAtOnce = 100;
constexpr Seconds kRetryDelay{5};
constexpr Seconds kForgetAfter{300};
// A long backlog, such as a rebuild, gives way to fresh changes this often.
constexpr Seconds kLongestPoll{0.2};

}  // namespace

StatusOr<std::unique_ptr<Exporter>> Exporter::Open(Feed& feed, Options options) {
  ASSIGN_OR_RETURN(ExportFolder folder, ExportFolder::Open(options.root));
  return std::unique_ptr<Exporter>(new Exporter(feed, std::move(options), std::move(folder)));
}

StatusOr<bool> Exporter::Poll() {
  RETURN_IF_ERROR(ReopenIfRemoved());
  RETURN_IF_ERROR(folder_.Recover());
  RETURN_IF_ERROR(FindChanges());
  if (since_check_.elapsed() >= kCheckInterval) CheckSome();

  const auto now = SteadyClock::now();
  std::vector<std::string> ready;
  for (const auto& [id, time] : due_) {
    if (time <= now) ready.push_back(id);
  }
  // Live experiments first; among them, the one that has waited longest.
  std::ranges::sort(ready, {}, [&](const std::string& id) {
    return std::pair(!active_.contains(id), due_.at(id));
  });

  bool more = false;
  std::optional<Stopwatch> in_backlog;
  for (const std::string& id : ready) {
    if (!in_backlog && !active_.contains(id)) in_backlog.emplace();
    if (in_backlog && in_backlog->elapsed() > kLongestPoll) return true;
    const StatusOr<bool> behind = Advance(id);
    if (behind.ok()) {
      more |= *behind;
      continue;
    }
    active_.erase(id);
    if (absl::IsUnavailable(behind.status())) return behind;
    options_.warn(fmt::format("cannot export {}: {}", folders_[id], Message(behind.status())));
    Postpone(id, kRetryDelay);
    RETURN_IF_ERROR(folder_.Recover());
  }
  return more;
}

Status Exporter::ReopenIfRemoved() {
  if (!folder_.WasRemoved()) return OkStatus();
  ASSIGN_OR_RETURN(folder_, ExportFolder::Open(options_.root));
  active_.clear();
  for (const auto& [id, folder] : folders_) Postpone(id, options_.absence);
  return OkStatus();
}

Status Exporter::FindChanges() {
  v1::ListExperimentsRequest request;
  request.set_changed_after(revision_);
  request.set_omit_params(true);
  ASSIGN_OR_RETURN(const v1::ListExperimentsResponse changed, ListAllExperiments(feed_, request));
  if (revision_ > 0 && (changed.store_id() != store_id_ || changed.revision() < revision_)) {
    revision_ = 0;  // The store was replaced, or restored from a backup.
    return FindChanges();
  }
  for (const v1::Experiment& experiment : changed.experiments()) {
    if (!IsId(experiment.id()) || !CheckRelativePath("folder", experiment.folder()).ok()) continue;
    folders_[experiment.id()] = experiment.folder();
    if (revision_ == 0) {
      const std::optional<v1::ExportState> state = folder_.Load(experiment.id());
      if (state && state->cursor().store_id() == changed.store_id() &&
          state->cursor().revision() == experiment.revision() && folder_.IsIntact(*state)) {
        continue;
      }
    }
    due_.try_emplace(experiment.id(), SteadyClock::now());
  }
  store_id_ = changed.store_id();
  revision_ = changed.revision();
  return OkStatus();
}

void Exporter::CheckSome() {
  since_check_.Restart();
  auto next = folders_.upper_bound(last_checked_);
  for (size_t left = std::min(kChecksAtOnce, folders_.size()); left > 0; --left, ++next) {
    if (next == folders_.end()) next = folders_.begin();
    last_checked_ = next->first;
    const std::optional<v1::ExportState> state = folder_.Load(last_checked_);
    if (!state || !folder_.IsIntact(*state)) due_.try_emplace(last_checked_, SteadyClock::now());
  }
  std::erase_if(active_,
                [](const auto& entry) { return entry.second.idle.elapsed() > kForgetAfter; });
}

StatusOr<bool> Exporter::Advance(const std::string& id) {
  auto active = active_.find(id);
  if (active == active_.end()) {
    active = active_.emplace(id, Active{{feed_, folder_, options_.warn, id}}).first;
  }
  active->second.idle.Restart();
  ASSIGN_OR_RETURN(const ExperimentExport::Progress progress, active->second.writer.Advance());
  switch (progress) {
    case ExperimentExport::Progress::kCurrent:
      due_.erase(id);
      return false;
    case ExperimentExport::Progress::kBehind:
      Postpone(id, Seconds(0));
      return true;
    case ExperimentExport::Progress::kBroken:
      break;
  }
  active_.erase(active);
  RETURN_IF_ERROR(folder_.Remove(id, folders_.at(id)));
  Postpone(id, options_.absence);
  return false;
}

void Exporter::Postpone(const std::string& id, Seconds delay) {
  due_[id] = SteadyClock::now() + std::chrono::duration_cast<SteadyClock::duration>(delay);
}

}  // namespace trackd
