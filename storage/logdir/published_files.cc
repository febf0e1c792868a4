#include "storage/logdir/published_files.h"

#include "storage/base/text.h"
#include "storage/logdir/layout.h"

namespace trackd {
namespace {

constexpr int64_t kExtendInPlaceFrom = 1 << 20;

Status Extend(Feed& feed, const v1::LogFile& file, const Path& path, int64_t size) {
  ASSIGN_OR_RETURN(const File out, File::Open(path, O_WRONLY));
  return CopyLogFile(feed, file.id(), size, file.size(), [&](std::string_view piece) {
    return out.Write(std::exchange(size, size + std::ssize(piece)), piece);
  });
}

}  // namespace

Status PublishFile(Feed& feed, const v1::FileChange& change, const Path& experiment_folder) {
  const v1::LogFile& file = change.file();
  const Path path = experiment_folder / ModeFolder(file.rank(), ToUtf8(file.place()));
  const StatusOr<struct stat> existing = Stat(path);
  if (change.grew() && existing.ok() && existing->st_size >= kExtendInPlaceFrom) {
    return Extend(feed, file, path, existing->st_size);
  }
  RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  ASSIGN_OR_RETURN(PendingFile out, PendingFile::Create(path));
  RETURN_IF_ERROR(CopyLogFile(feed, file.id(), 0, file.size(),
                              [&](std::string_view piece) { return out.Append(piece); }));
  return out.Publish(Durability::kProcess);
}

}  // namespace trackd
