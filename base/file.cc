#include "base/file.h"

#include <iconv.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/id.h"
#include "base/text.h"

namespace trackd {
namespace {

Path HiddenBeside(const Path& path) {
  return path.parent_path() / (std::string(PendingFile::kPrefix) + RandomId());
}

// Empty if it is not valid.
std::string FromUtf16(std::string bytes) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) return "";
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(in_left == 0 ? text.size() - out_left : 0);
  return text;
}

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
  return MakeError(CodeFor(error), "cannot {} {}: {}", action, Printable(path.native()),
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
  ASSIGN_OR_RETURN(const size_t got, ReadInto(offset, bytes));
  bytes.resize(got);
  return bytes;
}

StatusOr<size_t> File::ReadInto(int64_t offset, std::span<char> buffer) const {
  size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t got = TEMP_FAILURE_RETRY(pread(fd(), buffer.data() + done, buffer.size() - done,
                                                 offset + static_cast<int64_t>(done)));
    if (got < 0) return FileError("read", path_, errno);
    if (got == 0) break;
    done += static_cast<size_t>(got);
  }
  return done;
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

StatusOr<bool> File::TryLock(bool shared) const {
  if (flock(fd(), (shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  return FileError("lock", path_, errno);
}

Status File::Lock() const {
  return TEMP_FAILURE_RETRY(flock(fd(), LOCK_EX)) == 0 ? OkStatus()
                                                       : FileError("lock", path_, errno);
}

void File::Unlock() const { flock(fd(), LOCK_UN); }

StatusOr<PendingFile> PendingFile::Create(const Path& path, mode_t mode) {
  const Path hidden = HiddenBeside(path);
  ASSIGN_OR_RETURN(File file, File::Open(hidden, O_WRONLY | O_CREAT | O_EXCL, mode));
  return PendingFile(std::move(file), path, hidden);
}

StatusOr<PendingFile> PendingFile::CreateUnnamed(const Path& path, mode_t mode) {
  StatusOr<File> file = File::Open(path.parent_path(), O_WRONLY | O_TMPFILE, mode);
  if (!file.ok()) return Create(path, mode);
  return PendingFile(*std::move(file), path, "");
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : file_(std::move(other.file_)),
      target_(std::exchange(other.target_, {})),
      hidden_(std::move(other.hidden_)),
      size_(other.size_) {}

PendingFile::~PendingFile() {
  if (!target_.empty() && !hidden_.empty()) unlink(hidden_.c_str());
}

Status PendingFile::Append(std::string_view bytes) {
  RETURN_IF_ERROR(file_.Write(size_, bytes));
  size_ += std::ssize(bytes);
  return OkStatus();
}

Status PendingFile::Publish(Durability durability) {
  if (durability == Durability::kPowerCut) RETURN_IF_ERROR(file_.Sync());
  if (hidden_.empty()) {
    hidden_ = HiddenBeside(target_);
    const std::string own = fmt::format("/proc/self/fd/{}", file_.fd());
    if (linkat(AT_FDCWD, own.c_str(), AT_FDCWD, hidden_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      return FileError("create", target_, errno);
    }
  }
  RETURN_IF_ERROR(Rename(hidden_, target_));
  const Path target = std::exchange(target_, {});
  return durability == Durability::kPowerCut ? SyncDirectory(target.parent_path()) : OkStatus();
}

StatusOr<TemporaryFolder> TemporaryFolder::Create() {
  std::error_code ignored;
  const Path path =
      RealPath(std::filesystem::temp_directory_path(ignored) / ("trackd-" + RandomId()));
  if (mkdir(path.c_str(), kPrivateFolder) != 0) return FileError("create the folder", path, errno);
  return TemporaryFolder(path);
}

TemporaryFolder::~TemporaryFolder() {
  if (!path_.empty()) RemoveAll(path_).IgnoreError();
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

StatusOr<std::string> ReadTextFile(const Path& path) {
  ASSIGN_OR_RETURN(std::string bytes, ReadFile(path));
  if (bytes.size() > 2 && (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))) {
    bytes = FromUtf16(std::move(bytes));
    if (bytes.empty())
      return Invalid("cannot read {} as UTF-16; save it as UTF-8", Printable(path.native()));
  }
  std::string text;
  for (size_t i = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\r' || bytes[i + 1] != '\n') text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  return text;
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
