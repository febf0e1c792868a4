#include "storage/export/published_files.h"

#include "base/names.h"
#include "base/text.h"
#include "storage/export/layout.h"

namespace trackd {
namespace {

constexpr int64_t kExtendInPlaceFrom = 1 << 20;
constexpr int64_t kMaxProjectorConfigBytes = 4 << 20;

Path PlaceOf(const v1::LogFile& file) { return ModeFolder(file.rank(), ToUtf8(file.place())); }

Status ReplaceIfChanged(const Path& path, const std::string& text) {
  if (const StatusOr<std::string> old = ReadFile(path); old.ok() && *old == text) return OkStatus();
  RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  return ReplaceFile(path, text, Durability::kProcess);
}

}  // namespace

Status FilePublisher::Publish(const v1::ReadChangesResponse& changes, const Path& experiment_folder,
                              internal::ExportState& state) {
  if (changes.files().empty() &&
      std::ranges::count(changes.edits(), v1::VALUE_KIND_EMBEDDING, &v1::SeriesEdit::kind) == 0)
    return OkStatus();
  for (const v1::FileChange& change : changes.files()) {
    const v1::LogFile& file = change.file();
    const Path place = PlaceOf(file);
    if (IsEventFileName(Path(file.path()).filename().native())) continue;
    if (place.filename() == kProjectorConfigName) {
      (*state.mutable_projector_configs())[place] = file;
    } else {
      RETURN_IF_ERROR(Tolerate(file.path(), PublishFile(change, experiment_folder / place)));
    }
  }
  // Last, and every time: what has just arrived may be a tensor that one of them names.
  return PublishProjectorConfigs(changes, experiment_folder, state);
}

Status FilePublisher::Tolerate(std::string_view path, const Status& status) const {
  if (status.ok() || absl::IsUnavailable(status) || absl::IsResourceExhausted(status))
    return status;
  warn_(fmt::format("{} is stored, but not exported: {}", Quoted(path), Message(status)));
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

Status FilePublisher::PublishProjectorConfigs(const v1::ReadChangesResponse& changes,
                                              const Path& experiment_folder,
                                              const internal::ExportState& state) {
  std::map<Path, std::string> configs;
  for (const auto& [place, file] : state.projector_configs()) {
    const StatusOr<std::string> config =
        ReadSafeConfig(file, (experiment_folder / place).parent_path());
    RETURN_IF_ERROR(Tolerate(place, config.status()));
    if (config.ok()) configs[place] = *config;
  }
  for (const v1::SeriesEdit& edit : changes.edits()) {
    // It may have removed the last one.
    if (edit.kind() == v1::VALUE_KIND_EMBEDDING)
      configs.try_emplace(ModeFolder(edit.rank(), edit.mode()) / kProjectorConfigName);
  }
  for (const internal::ExportState::Embedding& embedding : state.embeddings())
    configs[Path(embedding.run()) / kProjectorConfigName] += "\n" + embedding.config();
  for (const auto& [place, config] : configs)
    RETURN_IF_ERROR(Tolerate(place.native(), ReplaceIfChanged(experiment_folder / place, config)));
  return OkStatus();
}

StatusOr<std::string> FilePublisher::ReadSafeConfig(const v1::LogFile& file, const Path& folder) {
  if (file.size() > kMaxProjectorConfigBytes)
    return Invalid("it is too large for a projector config");
  std::string config;
  RETURN_IF_ERROR(CopyLogFile(feed_, file.id(), 0, file.size(), [&](std::string_view piece) {
    config += piece;
    return OkStatus();
  }));
  return projector_.SafeConfig(config, folder);
}

}  // namespace trackd
