#include "client/track/helper/restore.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <optional>
#include <vector>

#include "base/text.h"
#include "client/spool/folder_id.h"
#include "client/spool/spool.h"
#include "client/track/query/checkout.h"
#include "client/track/query/stored_files.h"
#include "client/track/query/target_folder.h"

namespace trackd {
namespace {

constexpr int kDigestsPerRequest = 2000;

Path FolderFor(const v1::Checkpoint& part, const RestoreTarget& target) {
  if (!target.folder.empty()) return target.folder;
  if (!target.is_own || part.saved_from().empty()) return target.project_folder;
  return (target.working_folder / part.saved_from()).lexically_normal();
}

Path TopOf(const StoredFiles& files, const Path& folder) {
  std::optional<Path> top;
  for (const auto& [path, entry] : files.entries()) {
    if (entry.type() == StoredFiles::Entry::TYPE_DIRECTORY) continue;
    if (!top) top = folder / path;
    while (!IsWithin(folder / path, *top)) top = top->parent_path();
  }
  return top.value_or(folder);
}

StatusOr<bool> HasCopy(Remote& remote, const std::string& project, const Checkout::OldFile& old) {
  if (!old.digests) return false;
  v1::FindMissingChunksRequest request;
  request.set_project(project);
  for (const std::string& digest : *old.digests) {
    request.add_digests(digest);
    if (request.digests_size() < kDigestsPerRequest && &digest != &old.digests->back()) continue;
    ASSIGN_OR_RETURN(const v1::FindMissingChunksResponse missing,
                     remote.FindMissingChunks(request));
    if (!missing.digests().empty()) return false;
    request.clear_digests();
  }
  return true;
}

// By a hard link where it can be, under a name that follows from the file: several ranks may be
// restoring to one folder, and none may take away what another has written.
Status SetAside(const Path& path, const Checkout::OldFile& old, Reporter& reporter) {
  const StatusOr<struct stat> info = Stat(path);
  if (!info.ok() || info->st_ino != old.inode) return OkStatus();
  const Path replaced = path.parent_path() / kReplacedFolder;
  const Path place = replaced /
                     fmt::format("{}.{:09}", info->st_mtim.tv_sec, info->st_mtim.tv_nsec) /
                     path.filename();
  RETURN_IF_ERROR(MakeDirectories(place.parent_path()));
  ReplaceFile(replaced / ".gitignore", "*\n", Durability::kProcess).IgnoreError();
  if (link(path.c_str(), place.c_str()) != 0) {
    if (errno == EEXIST) return OkStatus();
    RETURN_IF_ERROR(Rename(path, place));
  }
  reporter.Warn(fmt::format("{} is in no checkpoint, so restoring has moved it to {}",
                            Quoted(path.native()), place.native()));
  return OkStatus();
}

Status Write(Remote& remote, const StoredFiles& files, const Path& folder,
             const RestoreTarget& target, TaskReporter& reporter) {
  TargetFolder written(folder, TargetFolder::Links::kFollowToFolders);
  ASSIGN_OR_RETURN(Checkout checkout, Checkout::Plan(files, written, reporter));
  for (const auto& [place, old] : checkout.old_files()) {
    ASSIGN_OR_RETURN(const bool has_copy, HasCopy(remote, target.project, old));
    if (!has_copy) RETURN_IF_ERROR(SetAside(folder / place, old, reporter));
  }
  reporter.Begin("restoring", checkout.bytes());
  return checkout.Write(reporter);
}

}  // namespace

StatusOr<Path> RestoreCheckpoint(Remote& remote, const v1::FindCheckpointResponse& found,
                                 const RestoreTarget& target, TaskReporter& reporter) {
  std::vector<v1::Checkpoint> parts(found.parts().begin(), found.parts().end());
  parts.push_back(found.checkpoint());
  std::map<Path, StoredFiles> by_folder;
  v1::ClaimPathsRequest claim;
  claim.set_writer_id(target.writer_id);
  claim.set_checkpoint_id(found.checkpoint().id());
  Path top;
  for (const v1::Checkpoint& part : parts) {
    if (!part.has_tree()) continue;
    const Path folder = FolderFor(part, target);
    StoredFiles own(remote, found.experiment().project());
    RETURN_IF_ERROR(own.Add(part.tree()));
    top = TopOf(own, folder);
    claim.add_path_ids(FolderId(RealPath(part.path().empty() ? top : folder / part.path())));
    const auto [files, is_first] = by_folder.try_emplace(folder, std::move(own));
    if (!is_first) RETURN_IF_ERROR(files->second.Add(part.tree()));
  }
  const Status claimed = remote.ClaimPaths(claim).status();
  if (absl::IsFailedPrecondition(claimed))
    return MakeError(claimed.code(), "cannot restore to {}: {}", top.native(), Message(claimed));
  RETURN_IF_ERROR(claimed);
  for (const auto& [folder, files] : by_folder)
    RETURN_IF_ERROR(Write(remote, files, folder, target, reporter));
  return top;
}

}  // namespace trackd
