#include "client/spool/spool.h"

#include <unistd.h>

#include <cerrno>

#include "storage/base/id.h"
#include "storage/base/text.h"

namespace trackd {
namespace {

constexpr mode_t kPrivate = 0700;
constexpr double kAbandonedAfter = 60;

StatusOr<std::vector<std::string>> ListIfThere(const Path& folder) {
  StatusOr<std::vector<std::string>> names = ListDirectory(folder);
  if (absl::IsNotFound(names.status())) return std::vector<std::string>();
  return names;
}

// Builds a folder under a hidden name, so that senders see it whole or not at all.
template <typename Fill>
Status CreateWhole(const Path& folder, Fill fill) {
  const Path hidden = folder.parent_path() / ("." + folder.filename().native());
  if (mkdir(hidden.c_str(), kPrivate) != 0)
    return FileError("write to", folder.parent_path(), errno);
  Status status = fill(hidden);
  if (status.ok()) status = Rename(hidden, folder);
  if (!status.ok()) RemoveAll(hidden).IgnoreError();
  return status;
}

}  // namespace

StagedCheckpoint WriterFolder::checkpoint(int64_t sequence) const {
  return {checkpoints() / fmt::format("{:010}", sequence)};
}

StatusOr<RunFolder> RunFolder::Create(const Path& spool, const RunManifest& run,
                                      const WriterManifest& first_writer) {
  RETURN_IF_ERROR(MakeDirectories(spool, kPrivate));
  const Path folder = spool / (run.experiment_id + "-" + first_writer.id);
  RETURN_IF_ERROR(CreateWhole(folder, [&](const Path& hidden) -> Status {
    const RunFolder draft(hidden);
    RETURN_IF_ERROR(SaveManifest(draft.manifest(), run));
    RETURN_IF_ERROR(MakeDirectories(draft.writers()));
    return draft.AddWriter(first_writer).status();
  }));
  return RunFolder(folder);
}

StatusOr<std::vector<RunFolder>> RunFolder::List(const Path& spool,
                                                 std::string_view experiment_id) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListIfThere(spool));
  std::vector<RunFolder> runs;
  for (const std::string& name : names) {
    const std::vector<std::string_view> ids = Split(name, '-');
    if (ids.size() == 2 && IsId(ids[0]) && IsId(ids[1]) && name.starts_with(experiment_id)) {
      runs.emplace_back(spool / name);
    }
  }
  return runs;
}

StatusOr<WriterFolder> RunFolder::AddWriter(const WriterManifest& writer) const {
  WriterFolder added = this->writer(writer.id);
  RETURN_IF_ERROR(CreateWhole(added.folder, [&](const Path& hidden) {
    return SaveManifest(WriterFolder{hidden}.manifest(), writer);
  }));
  return added;
}

StatusOr<std::vector<std::string>> RunFolder::ListWriters() const {
  ASSIGN_OR_RETURN(std::vector<std::string> ids, ListIfThere(writers()));
  std::erase_if(ids, [](const std::string& name) { return !IsId(name); });
  return ids;
}

Status RunFolder::RemoveWriter(const std::string& id) const {
  // Moved away first, so that no other sender finds half of it.
  const Path removed = folder_ / ("removed-" + id);
  Status moved = Rename(writer(id).folder, removed);
  if (!moved.ok() && !absl::IsNotFound(moved)) return moved;
  RETURN_IF_ERROR(RemoveAll(removed));
  return RemoveIfEmpty();
}

Status RunFolder::RemoveIfEmpty() const {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListIfThere(writers()));
  for (const std::string& name : names) {
    // What a forked child left that was killed while it added itself.
    const StatusOr<struct stat> info = Stat(writers() / name);
    if (!IsId(name) && info.ok() &&
        WallTime() - static_cast<double>(info->st_mtime) > kAbandonedAfter) {
      RETURN_IF_ERROR(RemoveAll(writers() / name));
    }
  }
  // This fails if a forked child has just added itself; after it, none can.
  return rmdir(writers().c_str()) == 0 ? RemoveAll(folder_) : OkStatus();
}

StatusOr<Path> RunFolder::PlaceForRefused(std::string_view name) const {
  const Path folder = spool() / "refused";
  RETURN_IF_ERROR(MakeDirectories(folder, kPrivate));
  return folder / name;
}

std::string SyncCommandLine(const Path& spool) {
  return fmt::format("track sync --spool {}", ShellQuoted(spool.native()));
}

}  // namespace trackd
