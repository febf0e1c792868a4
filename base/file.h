// Files and folders, with errors as values. Descriptors are closed on exec.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"

namespace trackd {

using Path = std::filesystem::path;

// "cannot <action> <path>: <reason>". A missing file is NotFound, a full disk ResourceExhausted.
Status FileError(std::string_view action, const Path& path, int error);

// Owns a descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  // Moves `fd` to a number above the standard streams. If it took the number of a closed one, a
  // stray print would write to this file.
  explicit Descriptor(int fd);
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

class File {
 public:
  static StatusOr<File> Open(const Path& path, int flags = O_RDONLY, mode_t mode = 0666);

  // Returns fewer bytes only at the end of the file.
  StatusOr<std::string> Read(int64_t offset, size_t size) const;
  StatusOr<size_t> ReadInto(int64_t offset, std::span<char> buffer) const;
  Status Write(int64_t offset, std::string_view bytes) const;
  StatusOr<struct stat> Stat() const;
  Status Sync() const;

  // Takes a lock that lasts while the file is open. Returns false if somebody else holds the lock,
  // unless both locks are shared.
  StatusOr<bool> TryLock(bool shared = false) const;
  // Waits for an exclusive lock.
  Status Lock() const;
  void Unlock() const;

  int fd() const { return descriptor_.get(); }
  const Path& path() const { return path_; }

 private:
  File(Descriptor descriptor, Path path)
      : descriptor_(std::move(descriptor)), path_(std::move(path)) {}

  Descriptor descriptor_;
  Path path_;
};

// The mode of a folder that only its owner may enter.
inline constexpr mode_t kPrivateFolder = 0700;

// Whether a write must survive a power cut, or only the death of the process.
enum class Durability : uint8_t { kProcess, kPowerCut };

// A file that appears under its name atomically. It is removed unless Publish is called.
class PendingFile {
 public:
  static constexpr std::string_view kPrefix = ".trackd-";

  // Where the file system allows, the file has no name until it is published, so that a killed
  // process leaves nothing behind.
  static StatusOr<PendingFile> CreateUnnamed(const Path& path, mode_t mode);

  // Writes to a file beside `path` whose name starts with kPrefix.
  static StatusOr<PendingFile> Create(const Path& path, mode_t mode = 0666);
  PendingFile(PendingFile&& other) noexcept;
  ~PendingFile();

  Status Append(std::string_view bytes);
  // Gives the file its name, replacing any file of that name.
  Status Publish(Durability durability);

 private:
  PendingFile(File file, Path target, Path hidden)
      : file_(std::move(file)), target_(std::move(target)), hidden_(std::move(hidden)) {}

  File file_;
  Path target_;  // Empty once there is nothing to remove.
  Path hidden_;  // Empty while it has no name.
  int64_t size_ = 0;
};

// A private folder in TMPDIR, which is removed with all that it holds.
class TemporaryFolder {
 public:
  static StatusOr<TemporaryFolder> Create();
  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  explicit TemporaryFolder(Path path) : path_(std::move(path)) {}

  Path path_;
};

StatusOr<std::string> ReadFile(const Path& path);
// Reads a hand-written file, and returns it as UTF-8 with "\n" line endings. Accepts a byte order
// mark, UTF-16 and "\r\n".
StatusOr<std::string> ReadTextFile(const Path& path);
Status ReplaceFile(const Path& path, std::string_view bytes, Durability durability);

// Follows symlinks.
StatusOr<struct stat> Stat(const Path& path);
// Both return false if an error hides whether the path exists, as can happen on a network file
// system.
bool Exists(const Path& path);
bool IsGone(const Path& path);

// Fails if `ulimit -f` forbids a file of this size. Writing it would kill the process with SIGXFSZ.
Status CheckFileSizeLimit(const Path& path, int64_t size);

// Creates missing parents too, all with `mode`.
Status MakeDirectories(const Path& path, mode_t mode = 0777);
Status SyncDirectory(const Path& path);
// The names in a folder, sorted.
StatusOr<std::vector<std::string>> ListDirectory(const Path& path);
Status Rename(const Path& from, const Path& to);
// Removes a file or a tree. A missing one is no error.
Status RemoveAll(const Path& path);

// Absolute, with symlinks resolved as far as the path exists, and without a trailing slash.
Path RealPath(const Path& path);

// Whether `path` is `folder` or is inside it. Only compares the paths as text.
bool IsWithin(const Path& path, const Path& folder);

}  // namespace trackd
