#include "client/library/files/saved_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>
#include <thread>
#include <utility>

#include "base/clock.h"
#include "base/names.h"
#include "base/text.h"

namespace trackd {
namespace {

int64_t Nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

// Not the time of modification, which a program can set.
int64_t ChangedAt(const struct stat& info) { return Nanoseconds(info.st_ctim); }

bool IsLog(const Path& path) {
  constexpr std::array<std::string_view, 6> kExtensions = {".log", ".out", ".err",
                                                           ".txt", ".csv", ".jsonl"};
  return std::ranges::count(kExtensions, path.extension().native()) > 0 ||
         IsEventFileName(path.filename().native());
}

class Lister {
 public:
  Lister(const SourceFile& top, SourceFilter takes, OutsideFolders outside)
      : takes_(takes), outside_(outside) {
    taken_.emplace_back(top.path, top.place);
  }

  Status Add(const SourceFile& file) {
    Note(file);
    if (!S_ISDIR(file.mode)) return OkStatus();
    std::vector<SourceFile> links;
    std::vector<SourceFile> below;
    const auto note = [&](const SourceFile& found) -> StatusOr<bool> {
      ASSIGN_OR_RETURN(const bool taken, takes_(found));
      // A folder is noted before it is read, so that no new file goes unseen.
      if (taken) S_ISLNK(found.mode) ? links.push_back(found) : Note(found);
      return taken;
    };
    RETURN_IF_ERROR(ListSourceFiles(file, note, below));
    for (const SourceFile& link : links) RETURN_IF_ERROR(AddLink(link));
    return CheckTreeEntries(files_.size());
  }

  std::vector<SavedFile> Take() { return std::move(files_); }

 private:
  void Note(const SourceFile& file, std::string link_target = "") {
    struct stat info{};
    lstat(file.path.c_str(), &info);
    files_.push_back({file, std::move(link_target), info.st_ino, ChangedAt(info)});
  }

  Status AddLink(const SourceFile& link) {
    std::error_code error;
    const Path given = std::filesystem::read_symlink(link.path, error);
    if (error) return FileError("read", link.path, error.value());
    const Path real = RealPath(link.path);
    const StatusOr<struct stat> info = Stat(real);
    const auto inside = std::ranges::find_if(
        taken_, [&](const auto& folder) { return IsWithin(real, folder.first); });
    if (info.ok() && inside != taken_.end()) {
      // Below a root, since a place may be empty.
      const Path place =
          ("/" / inside->second / real.lexically_relative(inside->first)).lexically_normal();
      const Path beside = ("/" / Path(link.place)).parent_path();
      const bool holds =
          given.is_relative() && (beside / given).lexically_normal() == place &&
          IsWithin((Path(link.path).parent_path() / given).lexically_normal(), inside->first);
      Note(link, holds ? given : place.lexically_relative(beside));
      return OkStatus();
    }
    const bool is_folder = info.ok() && S_ISDIR(info->st_mode);
    // A folder around the checkpoint would take in the checkpoint itself, and all beside it.
    const bool follows =
        is_folder ? outside_ == OutsideFolders::kTake && !IsWithin(taken_.front().first, real)
                  : info.ok() && S_ISREG(info->st_mode);
    if (!follows) {
      Note(link, given);
      return OkStatus();
    }
    if (is_folder) taken_.emplace_back(real, link.place);
    return Add({real, link.place, info->st_mode, is_folder ? 0 : info->st_size});
  }

  const SourceFilter takes_;
  const OutsideFolders outside_;
  // The real paths of the top and of the folders outside it that are taken, with their places.
  std::vector<std::pair<Path, Path>> taken_;
  std::vector<SavedFile> files_;
};

}  // namespace

StatusOr<std::vector<SavedFile>> ListSavedFiles(const SourceFile& top, SourceFilter takes,
                                                OutsideFolders outside) {
  Lister lister(top, takes, outside);
  RETURN_IF_ERROR(lister.Add(top));
  return lister.Take();
}

void AwaitClockTick(const std::vector<SavedFile>& files) {
  // A file server's clock may be ahead.
  constexpr Seconds kLongest{0.02};
  int64_t newest = 0;
  for (const SavedFile& file : files) newest = std::max(newest, file.changed_at);
  for (const Stopwatch waited; waited.elapsed() < kLongest;
       std::this_thread::sleep_for(Seconds(0.0005))) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (Nanoseconds(now) > newest) return;
  }
}

Status CheckUnchanged(const std::vector<SavedFile>& files) {
  for (const SavedFile& file : files) {
    const SourceFile& source = file.source;
    struct stat info{};
    const bool is_same = lstat(source.path.c_str(), &info) == 0 && info.st_ino == file.inode;
    const bool kept_size = !S_ISREG(source.mode) || info.st_size == source.size;
    const bool may_grow = &file != &files.front() && S_ISREG(source.mode) && IsLog(source.path);
    if (is_same && ((ChangedAt(info) == file.changed_at && kept_size) ||
                    (may_grow && info.st_size > source.size)))
      continue;
    return MakeError(StatusCode::kAborted,
                     "{} keeps changing; save it only after it has been written completely",
                     Quoted(source.path));
  }
  return OkStatus();
}

Status CopySavedFile(const SavedFile& file, const Path& below) {
  if (!S_ISLNK(file.source.mode)) return CopySourceFile(file.source, below);
  const Path link = below / file.source.place;
  return symlink(file.link_target.c_str(), link.c_str()) == 0 ? OkStatus()
                                                              : FileError("create", link, errno);
}

}  // namespace trackd
