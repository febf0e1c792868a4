#include "storage/base/file.h"

#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "storage/base/id.h"
#include "storage/base/text.h"

namespace trackd {
namespace {

StatusCode CodeFor(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR:
      return StatusCode::kNotFound;
    case ENOSPC:
    case EDQUOT:
      return StatusCode::kResourceExhausted;
    case EEXIST:
      return StatusCode::kAlreadyExists;
    default:
      return StatusCode::kInternal;
  }
}

}  // namespace

Status FileError(std::string_view action, const Path& path, int error) {
  return Error(CodeFor(error), "cannot {} {}: {}", action, Printable(path.native()),
               std::generic_category().message(error));
}

Descriptor::Descriptor(int fd) : fd_(fd) {
  if (fd < 0 || fd > STDERR_FILENO) return;
  fd_ = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(fd);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

StatusOr<File> File::Open(const Path& path, int flags, mode_t mode) {
  Descriptor descriptor(
      static_cast<int>(TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC, mode))));
  if (!descriptor) return FileError((flags & O_CREAT) != 0 ? "create" : "open", path, errno);
  return File(std::move(descriptor), path);
}

StatusOr<std::string> File::Read(int64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  size_t done = 0;
  while (done < size) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(fd(), bytes.data() + done, size - done, offset + static_cast<int64_t>(done)));
    if (got < 0) return FileError("read", path_, errno);
    if (got == 0) break;
    done += static_cast<size_t>(got);
  }
  bytes.resize(done);
  return bytes;
}

Status File::Write(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(pwrite(fd(), bytes.data(), bytes.size(), offset));
    if (written < 0) return FileError("write", path_, errno);
    bytes.remove_prefix(static_cast<size_t>(written));
    offset += written;
  }
  return OkStatus();
}

StatusOr<struct stat> File::Stat() const {
  struct stat info{};
  if (fstat(fd(), &info) != 0) return FileError("examine", path_, errno);
  return info;
}

Status File::Sync() const {
  return fsync(fd()) == 0 ? OkStatus() : FileError("sync", path_, errno);
}

StatusOr<bool> File::TryLock() const {
  if (flock(fd(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  return FileError("lock", path_, errno);
}

StatusOr<PendingFile> PendingFile::Create(const Path& path, mode_t mode) {
  const Path hidden = path.parent_path() / (".trackd-" + RandomId());
  ASSIGN_OR_RETURN(File file, File::Open(hidden, O_WRONLY | O_CREAT | O_EXCL, mode));
  return PendingFile(std::move(file), path);
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : file_(std::move(other.file_)),
      target_(std::exchange(other.target_, {})),
      size_(other.size_) {}

PendingFile::~PendingFile() {
  if (!target_.empty()) unlink(file_.path().c_str());
}

Status PendingFile::Append(std::string_view bytes) {
  RETURN_IF_ERROR(file_.Write(size_, bytes));
  size_ += std::ssize(bytes);
  return OkStatus();
}

Status PendingFile::Publish(Durability durability) {
  if (durability == Durability::kPowerCut) RETURN_IF_ERROR(file_.Sync());
  RETURN_IF_ERROR(Rename(file_.path(), target_));
  const Path target = std::exchange(target_, {});
  return durability == Durability::kPowerCut ? SyncDirectory(target.parent_path()) : OkStatus();
}

StatusOr<std::string> ReadFile(const Path& path) {
  ASSIGN_OR_RETURN(const File file, File::Open(path));
  ASSIGN_OR_RETURN(const struct stat info, file.Stat());
  // The size is only a first guess: files in /proc report none.
  for (size_t size = static_cast<size_t>(info.st_size) + 1024;; size *= 4) {
    ASSIGN_OR_RETURN(std::string bytes, file.Read(0, size));
    if (bytes.size() < size) return bytes;
  }
}

Status ReplaceFile(const Path& path, std::string_view bytes, Durability durability) {
  ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(path));
  RETURN_IF_ERROR(file.Append(bytes));
  return file.Publish(durability);
}

StatusOr<struct stat> Stat(const Path& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return FileError("find", path, errno);
  return info;
}

bool Exists(const Path& path) { return access(path.c_str(), F_OK) == 0; }

bool IsGone(const Path& path) { return absl::IsNotFound(Stat(path).status()); }

Status CheckFileSizeLimit(const Path& path, int64_t size) {
  rlimit limit{};
  const bool allowed =
      getrlimit(RLIMIT_FSIZE, &limit) != 0 || static_cast<rlim_t>(size) <= limit.rlim_cur;
  return allowed ? OkStatus() : FileError("write", path, EFBIG);
}

Status MakeDirectories(const Path& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0) return OkStatus();
  int error = errno;
  if (error == ENOENT && path.has_relative_path() && path.has_parent_path()) {
    RETURN_IF_ERROR(MakeDirectories(path.parent_path(), mode));
    if (mkdir(path.c_str(), mode) == 0) return OkStatus();
    error = errno;
  }
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return OkStatus();
  return FileError("create the folder", path, error);
}

Status SyncDirectory(const Path& path) {
  ASSIGN_OR_RETURN(const File directory, File::Open(path, O_RDONLY | O_DIRECTORY));
  return directory.Sync();
}

StatusOr<std::vector<std::string>> ListDirectory(const Path& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator it(path, error), end; !error && it != end;
       it.increment(error)) {
    names.push_back(it->path().filename());
  }
  if (error) return FileError("list", path, error.value());
  std::ranges::sort(names);
  return names;
}

Status Rename(const Path& from, const Path& to) {
  return rename(from.c_str(), to.c_str()) == 0 ? OkStatus() : FileError("create", to, errno);
}

Status RemoveAll(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  const bool gone = !error || error == std::errc::no_such_file_or_directory;
  return gone ? OkStatus() : FileError("remove", path, error.value());
}

Path RealPath(const Path& path) {
  std::error_code error;
  const Path absolute = std::filesystem::absolute(path, error);
  Path real = std::filesystem::weakly_canonical(absolute, error);
  if (error) real = absolute.lexically_normal();
  return real.has_filename() ? real : real.parent_path();
}

bool IsWithin(const Path& path, const Path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace trackd
