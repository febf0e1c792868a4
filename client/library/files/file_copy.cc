#include "client/library/files/file_copy.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include <algorithm>

#include "base/names.h"
#include "base/text.h"

namespace trackd {
namespace {

constexpr int64_t kBlockBytes = 4096;

// Within one file system, this clones the blocks or copies on the file server where it can. A hard
// link would not protect.
Status CopyBytes(const File& in, const File& out, int64_t size) {
  bool in_place = true;
  for (off_t offset = 0; offset < size;) {
    const ssize_t sent =
        in_place ? copy_file_range(in.fd(), &offset, out.fd(), nullptr, size - offset, 0)
                 : sendfile(out.fd(), in.fd(), &offset, size - offset);
    if (sent > 0 || (sent < 0 && errno == EINTR) || std::exchange(in_place, false)) continue;
    return sent == 0 ? Invalid("{} shrank while it was being saved", Quoted(in.path().native()))
                     : FileError("copy to", out.path(), errno);
  }
  return OkStatus();
}

Status CopyFile(const Path& from, const Path& to) {
  ASSIGN_OR_RETURN(const File in, File::Open(from));
  ASSIGN_OR_RETURN(const struct stat info, in.Stat());
  RETURN_IF_ERROR(CheckFileSizeLimit(to, info.st_size));
  ASSIGN_OR_RETURN(const File out, File::Open(to, O_WRONLY | O_CREAT | O_EXCL, 0600));
  if (info.st_size < kBlockBytes || ioctl(out.fd(), FICLONE, in.fd()) != 0)
    RETURN_IF_ERROR(CopyBytes(in, out, info.st_size));
  const mode_t mode = (info.st_mode & ACCESSPERMS) | S_IRUSR;
  return fchmod(out.fd(), mode) == 0 ? OkStatus() : FileError("set the mode of", to, errno);
}

}  // namespace

Status ListSourceFiles(const SourceFile& folder, SourceFilter takes,
                       std::vector<SourceFile>& files) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(folder.path));
  for (const std::string& name : names) {
    SourceFile file{fmt::format("{}/{}", folder.path, name),
                    folder.place.empty() ? name : fmt::format("{}/{}", folder.place, name)};
    struct stat info{};
    if (lstat(file.path.c_str(), &info) != 0) {
      if (errno == ENOENT) continue;
      return FileError("find", file.path, errno);
    }
    if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode) && !S_ISLNK(info.st_mode)) continue;
    file.mode = info.st_mode;
    file.size = S_ISREG(info.st_mode) ? info.st_size : 0;
    ASSIGN_OR_RETURN(const bool taken, takes(file));
    if (!taken) continue;
    files.push_back(file);
    RETURN_IF_ERROR(CheckTreeEntries(files.size()));
    if (S_ISDIR(file.mode)) RETURN_IF_ERROR(ListSourceFiles(file, takes, files));
  }
  return OkStatus();
}

int64_t RoomFor(const std::vector<SourceFile>& files) {
  int64_t bytes = 0;
  for (const SourceFile& file : files) bytes += std::max(file.size, kBlockBytes);
  return bytes;
}

Status CopySourceFile(const SourceFile& file, const Path& below) {
  const Path to = below / file.place;
  if (S_ISREG(file.mode)) return CopyFile(file.path, to);
  if (S_ISLNK(file.mode)) {
    std::error_code error;
    std::filesystem::copy_symlink(file.path, to, error);
    return error ? FileError("copy", file.path, error.value()) : OkStatus();
  }
  RETURN_IF_ERROR(MakeDirectories(to));
  return chmod(to.c_str(), (file.mode & ACCESSPERMS) | S_IRWXU) == 0
             ? OkStatus()
             : FileError("set the mode of", to, errno);
}

}  // namespace trackd
