#include "storage/export/export_folder.h"

#include "base/closed_folder.h"
#include "base/id.h"
#include "storage/formats/record.h"

namespace trackd {
namespace {

constexpr std::string_view kOwnFolder = ".trackd";

// State is overwritten in place, which is far cheaper than a rename; the record's checksum tells a
// torn write.
Status WriteMessage(const File& file, const google::protobuf::MessageLite& message) {
  std::string record;
  AppendRecord(message.SerializeAsString(), record);
  return file.Write(0, record);
}

Status EraseMessage(const File& file) {
  return file.Write(0, std::string(sizeof(uint64_t), '\xFF'));
}

bool ReadMessage(const Path& path, google::protobuf::MessageLite& message) {
  const StatusOr<std::string> bytes = ReadFile(path);
  if (!bytes.ok()) return false;
  const Record record = FirstRecord(*bytes);
  return record.state == Record::State::kWhole &&
         message.ParseFromArray(record.payload.data(), static_cast<int>(record.payload.size()));
}

// A run's folder matters more than a published file of the same name, which stays in the store.
Status MakeRunFolder(const Path& experiment_folder, const Path& run) {
  Path folder = experiment_folder;
  for (const Path& part : run) {
    folder /= part;
    if (const StatusOr<struct stat> info = Stat(folder); info.ok() && !S_ISDIR(info->st_mode)) {
      RETURN_IF_ERROR(RemoveAll(folder));
    }
  }
  return MakeDirectories(folder);
}

// Makes the file end at `size` with `ending`, of which it may have a part already.
Status CompleteFile(const Path& path, int64_t size, std::string_view ending) {
  const int64_t begin = size - std::ssize(ending);
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_WRONLY | (begin == 0 ? O_CREAT : 0)));
  ASSIGN_OR_RETURN(const struct stat info, file.Stat());
  if (info.st_size < begin || info.st_size > size) return Damaged("{} was changed", path.native());
  return file.Write(info.st_size, ending.substr(info.st_size - begin));
}

}  // namespace

StatusOr<ExportFolder> ExportFolder::Open(const Path& root) {
  if (IsGone(root / kOwnFolder)) {
    RETURN_IF_ERROR(MakeDirectories(root));
    CloseToOtherUsers(root);
  }
  RETURN_IF_ERROR(MakeDirectories(root / kOwnFolder));
  ASSIGN_OR_RETURN(File pending, File::Open(root / kOwnFolder / "pending", O_RDWR | O_CREAT));
  ASSIGN_OR_RETURN(const bool locked, pending.TryLock());
  if (!locked) {
    return MakeError(StatusCode::kFailedPrecondition,
                     "another process is exporting to {}; stop it or choose another folder",
                     root.native());
  }
  return ExportFolder(root, std::move(pending));
}

bool ExportFolder::IsFreeToUse(const Path& root) {
  return Exists(root / kOwnFolder) ||
         ListDirectory(root).value_or(std::vector<std::string>()).empty();
}

bool ExportFolder::WasRemoved() const {
  const StatusOr<struct stat> ours = pending_.Stat();
  const StatusOr<struct stat> named = Stat(pending_.path());
  return !ours.ok() || !named.ok() || ours->st_ino != named->st_ino;
}

StatusOr<std::vector<std::string>> ExportFolder::ListExperiments() const {
  ASSIGN_OR_RETURN(std::vector<std::string> names, ListDirectory(root_ / kOwnFolder));
  std::erase_if(names, [](const std::string& name) { return !IsId(name); });
  return names;
}

std::optional<internal::ExportState> ExportFolder::Load(const std::string& experiment_id) const {
  internal::ExportState state;
  return ReadMessage(StatePath(experiment_id), state) ? std::optional(std::move(state))
                                                      : std::nullopt;
}

bool ExportFolder::IsIntact(const internal::ExportState& state) const {
  if (state.version() != kExportVersion) return false;
  for (const auto& [run, size] : state.event_file_sizes()) {
    const StatusOr<struct stat> info = Stat(root_ / state.folder() / run / state.event_file_name());
    if (!info.ok() || info->st_size != size) return false;
  }
  return true;
}

Status ExportFolder::Apply(const internal::ExportStep& step) {
  RETURN_IF_ERROR(Recover());
  RETURN_IF_ERROR(WriteMessage(pending_, step));
  unfinished_ = true;
  RETURN_IF_ERROR(CarryOut(step));
  unfinished_ = false;
  return EraseMessage(pending_);
}

Status ExportFolder::Recover() {
  if (!unfinished_) return OkStatus();
  if (internal::ExportStep step; ReadMessage(pending_.path(), step)) {
    // Only a full disk is worth waiting for. After anything else the experiment is not intact, and
    // is rebuilt without holding up the others.
    if (Status done = CarryOut(step); absl::IsResourceExhausted(done)) return done;
  }
  unfinished_ = false;
  return EraseMessage(pending_);
}

Status ExportFolder::Remove(const std::string& experiment_id, const std::string& folder) const {
  RETURN_IF_ERROR(RemoveAll(root_ / folder));
  return RemoveAll(StatePath(experiment_id));
}

Path ExportFolder::StatePath(const std::string& experiment_id) const {
  return root_ / kOwnFolder / experiment_id;
}

Status ExportFolder::CarryOut(const internal::ExportStep& step) const {
  const internal::ExportState& state = step.state();
  ASSIGN_OR_RETURN(const File saved,
                   File::Open(StatePath(step.experiment_id()), O_WRONLY | O_CREAT));
  RETURN_IF_ERROR(WriteMessage(saved, state));
  for (const std::string& run : step.removed())
    RETURN_IF_ERROR(RemoveAll(root_ / state.folder() / run));
  for (const auto& [run, bytes] : step.appended()) {
    const int64_t size = state.event_file_sizes().at(run);
    if (size == std::ssize(bytes)) RETURN_IF_ERROR(MakeRunFolder(root_ / state.folder(), run));
    RETURN_IF_ERROR(
        CompleteFile(root_ / state.folder() / run / state.event_file_name(), size, bytes));
  }
  return OkStatus();
}

}  // namespace trackd
