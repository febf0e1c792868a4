#include "client/track/delivery/log_folder_sender.h"

#include <algorithm>

#include "base/names.h"
#include "storage/export/layout.h"

namespace trackd {
namespace {

// Scans take this share of the time at most, within the next two bounds.
constexpr double kScanShare = 0.004;
constexpr Seconds kShortestScanInterval{0.2};
constexpr Seconds kLongestScanInterval{30};
constexpr Seconds kLivelyFor{120};
constexpr size_t kMaxLively = 64;

// It names other files, and TensorBoard may read it only once.
bool GoesLast(const std::string& name) { return name.ends_with(kProjectorConfigName); }

}  // namespace

bool LogFolderSender::Look(Urgency urgency) {
  if (urgency != Urgency::kRoutine || since_scan_.elapsed() >= scan_interval_) {
    ScanAll();
  } else {
    for (const std::string& name : lively_) {
      LogFileSender& sender = files_.at(name).sender;
      const StatusOr<struct stat> info = Stat(sender.path());
      if (info.ok() && S_ISREG(info->st_mode) && sender.Observe(*info)) pending_.insert(name);
    }
  }
  if (urgency == Urgency::kFinal) {
    for (const auto& [name, watched] : files_) {
      if (watched.sender.IsPending(urgency)) pending_.insert(name);
    }
  }
  return !pending_.empty() || !unreadable_.empty();
}

Status LogFolderSender::Send(LogTarget& target, Urgency urgency) {
  for (const std::string& trouble : std::exchange(unreadable_, {})) {
    target.reporter.Loss("log files are not stored: " + trouble);
  }
  std::vector<std::string> names(pending_.begin(), pending_.end());
  std::ranges::stable_partition(names, std::not_fn(GoesLast));
  for (const std::string& name : names) {
    LogFileSender& sender = files_.at(name).sender;
    const bool left_out = excluded_(sender.path());
    if (!left_out) RETURN_IF_ERROR(sender.Send(target, urgency));
    if (left_out || !sender.IsPending(Urgency::kRoutine)) pending_.erase(name);
  }
  return OkStatus();
}

void LogFolderSender::ScanAll() {
  since_scan_.Restart();
  ++scans_;
  total_bytes_ = 0;
  for (const Path& folder : folders_) {
    Visited ancestors;
    Scan(folder, "", ancestors);
  }
  std::erase_if(files_, [this](const auto& file) { return file.second.scan != scans_; });
  std::erase_if(pending_, [this](const std::string& name) { return !files_.contains(name); });
  std::erase_if(lively_, [this](const std::string& name) {
    const auto file = files_.find(name);
    return file == files_.end() || file->second.sender.quiet_for() > kLivelyFor;
  });
  scan_interval_ =
      std::clamp(since_scan_.elapsed() / kScanShare, kShortestScanInterval, kLongestScanInterval);
}

// Follows symlinks, as TensorBoard does, but not in circles.
void LogFolderSender::Scan(const Path& folder, const std::string& prefix, Visited& ancestors) {
  const StatusOr<struct stat> own = Stat(folder);
  if (!own.ok() || !ancestors.emplace(own->st_dev, own->st_ino).second) return;
  const StatusOr<std::vector<std::string>> names = ListDirectory(folder);
  if (!names.ok() && !absl::IsNotFound(names.status()) && reported_.insert(folder).second) {
    unreadable_.push_back(Message(names.status()));
  }
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    const Path path = folder / name;
    const StatusOr<struct stat> info = Stat(path);
    if (!info.ok()) continue;
    if (S_ISREG(info->st_mode)) Observe(path, prefix + name, *info);
    if (S_ISDIR(info->st_mode) && !excluded_(path)) Scan(path, prefix + name + "/", ancestors);
  }
  ancestors.erase({own->st_dev, own->st_ino});
}

void LogFolderSender::Observe(const Path& path, const std::string& name, const struct stat& info) {
  auto file = files_.find(name);
  // A file of the first folder has come to hide one of the second, or has gone.
  if (file != files_.end() && file->second.scan != scans_ && file->second.sender.path() != path) {
    files_.erase(std::exchange(file, files_.end()));
  }
  const bool is_new = file == files_.end();
  if (is_new) file = files_.emplace(name, Watched{{path, name}}).first;
  if (std::exchange(file->second.scan, scans_) == scans_) return;
  total_bytes_ += info.st_size;
  if (!file->second.sender.Observe(info)) return;
  pending_.insert(name);
  // A file that was seen to grow has a better claim than the many that merely appeared.
  const bool has_room = lively_.size() < (is_new ? kMaxLively / 2 : kMaxLively);
  if (has_room && (!is_new || IsEventFileName(path.filename().native()))) lively_.insert(name);
}

Status SendFinishedFolder(const Path& folder, LogTarget target) {
  LogFolderSender sender({folder}, [](const Path&) { return false; });
  sender.Look(Urgency::kFinal);
  return sender.Send(target, Urgency::kFinal);
}

}  // namespace trackd
