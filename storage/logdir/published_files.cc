#include "storage/logdir/published_files.h"

#include "storage/base/names.h"
#include "storage/base/text.h"
#include "storage/logdir/layout.h"

namespace trackd {
namespace {

constexpr int64_t kExtendInPlaceFrom = 1 << 20;
constexpr int64_t kMaxProjectorConfigBytes = 4 << 20;

Path PlaceOf(const v1::LogFile& file) { return ModeFolder(file.rank(), ToUtf8(file.place())); }

}  // namespace

Status FilePublisher::Publish(const v1::Changes& changes, const Path& experiment_folder,
                              v1::ExportState& state) {
  if (changes.files().empty()) return OkStatus();
  for (const v1::FileChange& change : changes.files()) {
    const v1::LogFile& file = change.file();
    const Path place = PlaceOf(file);
    if (IsEventFileName(Path(file.path()).filename().native())) continue;
    if (place.filename() == kProjectorConfigName) {
      (*state.mutable_projector_configs())[place] = file;
    } else {
      RETURN_IF_ERROR(Tolerate(file, PublishFile(change, experiment_folder / place)));
    }
  }
  // Last, and every time: what has just arrived may be a tensor that one of them names.
  for (const auto& [place, file] : state.projector_configs()) {
    RETURN_IF_ERROR(Tolerate(file, PublishProjectorConfig(file, experiment_folder / place)));
  }
  return OkStatus();
}

Status FilePublisher::Tolerate(const v1::LogFile& file, const Status& status) const {
  if (status.ok() || absl::IsUnavailable(status) || absl::IsResourceExhausted(status))
    return status;
  warn_(fmt::format("{} is stored, but not exported: {}", Quoted(file.path()), Message(status)));
  return OkStatus();
}

Status FilePublisher::PublishFile(const v1::FileChange& change, const Path& path) {
  const v1::LogFile& file = change.file();
  const StatusOr<struct stat> existing = Stat(path);
  if (change.grew() && existing.ok() && existing->st_size >= kExtendInPlaceFrom) {
    ASSIGN_OR_RETURN(const File out, File::Open(path, O_WRONLY));
    int64_t size = existing->st_size;
    return CopyLogFile(feed_, file.id(), size, file.size(), [&](std::string_view piece) {
      return out.Write(std::exchange(size, size + std::ssize(piece)), piece);
    });
  }
  RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  ASSIGN_OR_RETURN(PendingFile out, PendingFile::Create(path));
  RETURN_IF_ERROR(CopyLogFile(feed_, file.id(), 0, file.size(),
                              [&](std::string_view piece) { return out.Append(piece); }));
  return out.Publish(Durability::kProcess);
}

Status FilePublisher::PublishProjectorConfig(const v1::LogFile& file, const Path& path) {
  if (file.size() > kMaxProjectorConfigBytes)
    return Invalid("it is too large for a projector config");
  std::string config;
  RETURN_IF_ERROR(CopyLogFile(feed_, file.id(), 0, file.size(), [&](std::string_view piece) {
    config += piece;
    return OkStatus();
  }));
  config = projector_.SafeConfig(config, path.parent_path());
  if (const StatusOr<std::string> old = ReadFile(path); old.ok() && *old == config)
    return OkStatus();
  RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  return ReplaceFile(path, config, Durability::kProcess);
}

}  // namespace trackd
