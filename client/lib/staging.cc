#include "client/lib/staging.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <cerrno>

#include "storage/base/names.h"
#include "storage/base/text.h"

namespace trackd {
namespace {

Status CopyFile(const Path& from, const Path& to) {
  ASSIGN_OR_RETURN(const File in, File::Open(from));
  ASSIGN_OR_RETURN(const struct stat info, in.Stat());
  RETURN_IF_ERROR(CheckFileSizeLimit(to, info.st_size));
  ASSIGN_OR_RETURN(const File out, File::Open(to, O_WRONLY | O_CREAT | O_EXCL, 0600));
  // A clone shares the blocks until either is written. A hard link would not protect.
  if (ioctl(out.fd(), FICLONE, in.fd()) != 0) {
    for (off_t offset = 0; offset < info.st_size;) {
      const ssize_t sent = sendfile(out.fd(), in.fd(), &offset, info.st_size - offset);
      if (sent == 0) return Invalid("{} shrank while it was being saved", Quoted(from.native()));
      if (sent < 0 && errno != EINTR) return FileError("copy to", to, errno);
    }
  }
  const mode_t mode = (info.st_mode & ACCESSPERMS) | S_IRUSR;
  return fchmod(out.fd(), mode) == 0 ? OkStatus() : FileError("set the mode of", to, errno);
}

bool IsLeftOut(const Path& path, const StagingRules& rules) {
  if (path == rules.logs_path || std::ranges::count(rules.excluded, path) > 0) return true;
  return IsEventFileName(path.filename().native()) && IsWithin(path, rules.logs_path);
}

Status CopyTree(const Path& from, const Path& to, const StagingRules& rules) {
  struct stat info{};
  if (lstat(from.c_str(), &info) != 0) return FileError("find", from, errno);
  if (S_ISREG(info.st_mode)) return CopyFile(from, to);
  if (S_ISLNK(info.st_mode)) {
    std::error_code error;
    std::filesystem::copy_symlink(from, to, error);
    return error ? FileError("copy", from, error.value()) : OkStatus();
  }
  if (!S_ISDIR(info.st_mode)) return OkStatus();  // A socket or a pipe has no content.

  RETURN_IF_ERROR(MakeDirectories(to));
  chmod(to.c_str(), (info.st_mode & ACCESSPERMS) | S_IRWXU);
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(from));
  for (const std::string& name : names) {
    if (!IsLeftOut(from / name, rules)) RETURN_IF_ERROR(CopyTree(from / name, to / name, rules));
  }
  return OkStatus();
}

// By the name that the user gave, so that a link such as "out" -> "/scratch/out" changes nothing.
Path PlaceOf(const Path& source, const Path& root) {
  const Path working = RealPath(".");
  Path named = (working / source).lexically_normal();
  if (!named.has_filename()) named = named.parent_path();
  for (const Path& base : {root, working}) {
    for (const Path& path : {named, RealPath(source)}) {
      if (IsWithin(path, base)) return path == base ? Path() : path.lexically_relative(base);
    }
  }
  return named.filename();
}

Status Stage(const Path& source, const StagingRules& rules, const CheckpointManifest& manifest,
             const StagedCheckpoint& staged) {
  RETURN_IF_ERROR(MakeDirectories(staged.files()));
  if (!source.empty()) {
    ASSIGN_OR_RETURN(const struct stat info, Stat(source));
    if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode)) {
      return Invalid("{} is neither a file nor a folder", Quoted(source.native()));
    }
    const Path target = staged.files() / PlaceOf(source, rules.root);
    RETURN_IF_ERROR(MakeDirectories(target.parent_path()));
    RETURN_IF_ERROR(CopyTree(RealPath(source), target, rules));
  }
  return SaveManifest(staged.manifest(), manifest);
}

}  // namespace

Status StageCheckpoint(const Path& source, const StagingRules& rules,
                       const CheckpointManifest& manifest, const StagedCheckpoint& staged) {
  Status status = Stage(source, rules, manifest, staged);
  if (!status.ok()) RemoveAll(staged.folder).IgnoreError();
  return status;
}

}  // namespace trackd
