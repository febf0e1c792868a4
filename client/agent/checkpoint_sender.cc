#include "client/agent/checkpoint_sender.h"

#include "client/remote/blob_upload.h"

namespace trackd {
namespace {

// The commit may find that a chunk has gone since the server said that it had it.
constexpr int kCommitTries = 3;

// Passes on only the progress that goes beyond every earlier try. Otherwise a checkpoint that
// always fails at the same place would keep its job from ever giving up.
class NewProgress final : public Reporter {
 public:
  NewProgress(Reporter& reporter, int64_t& furthest) : reporter_(reporter), furthest_(furthest) {}

  void Progress(int64_t bytes) override {
    bytes_ += bytes;
    if (bytes_ > furthest_) reporter_.Progress(bytes_ - std::exchange(furthest_, bytes_));
  }
  void Warn(const std::string& text) override { reporter_.Warn(text); }
  void Loss(const std::string& text) override { reporter_.Loss(text); }

 private:
  Reporter& reporter_;
  int64_t& furthest_;
  int64_t bytes_ = 0;
};

Status AddEntries(const Path& root, const Path& folder, BlobUpload& upload, v1::Tree& tree) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(root / folder));
  for (const std::string& name : names) {
    const Path path = root / folder / name;
    struct stat info{};
    if (lstat(path.c_str(), &info) != 0) return FileError("find", path, errno);
    v1::Tree::Entry& entry = *tree.add_entries();
    entry.set_path(folder / name);
    entry.set_mode(info.st_mode & ACCESSPERMS);
    if (S_ISDIR(info.st_mode)) {
      entry.set_type(v1::Tree::Entry::TYPE_DIRECTORY);
      RETURN_IF_ERROR(AddEntries(root, folder / name, upload, tree));
    } else if (S_ISLNK(info.st_mode)) {
      std::error_code error;
      entry.set_type(v1::Tree::Entry::TYPE_SYMLINK);
      entry.set_link_target(std::filesystem::read_symlink(path, error));
      if (error) return FileError("read", path, error.value());
    } else {
      ASSIGN_OR_RETURN(*entry.mutable_content(), upload.AddFile(path));
    }
  }
  return OkStatus();
}

v1::CommitCheckpointRequest MakeRequest(const WriterManifest& writer,
                                        const CheckpointManifest& manifest) {
  v1::CommitCheckpointRequest request;
  v1::Checkpoint& checkpoint = *request.mutable_checkpoint();
  checkpoint.set_id(manifest.id);
  checkpoint.set_writer_id(writer.id);
  checkpoint.set_sequence(manifest.sequence);
  checkpoint.set_step(manifest.step);
  checkpoint.set_created_at(manifest.created_at);
  checkpoint.mutable_metrics()->insert(manifest.metrics.begin(), manifest.metrics.end());
  checkpoint.set_primary_metric(manifest.primary_metric);
  checkpoint.set_maximize(manifest.maximize);
  return request;
}

Status Commit(Session& session, const WriterManifest& writer, const StagedCheckpoint& staged,
              int64_t& furthest) {
  StatusOr<CheckpointManifest> manifest = LoadManifest<CheckpointManifest>(staged.manifest());
  if (absl::IsDataLoss(manifest.status())) return Invalid("{}", Message(manifest.status()));
  RETURN_IF_ERROR(manifest.status());
  RETURN_IF_ERROR(session.Open(writer).status());
  v1::CommitCheckpointRequest request = MakeRequest(writer, *manifest);
  for (int tries = 0; tries < kCommitTries; ++tries) {
    NewProgress progress(session.reporter(), furthest);
    BlobUpload upload(session.remote(), session.run().project, progress);
    v1::Tree tree;
    RETURN_IF_ERROR(AddEntries(staged.files(), "", upload, tree));
    ASSIGN_OR_RETURN(*request.mutable_checkpoint()->mutable_tree(),
                     upload.AddBytes(tree.SerializeAsString()));
    RETURN_IF_ERROR(upload.Finish());
    ASSIGN_OR_RETURN(const v1::CommitCheckpointResponse response,
                     session.remote().CommitCheckpoint(request));
    if (response.missing_digests().empty()) return OkStatus();
  }
  return Error(StatusCode::kAborted, "the server keeps missing chunks that it was sent");
}

}  // namespace

Status CheckpointSender::Send(const WriterManifest& writer) {
  const Path folder = session_.folder().writer(writer.id).checkpoints();
  const StatusOr<std::vector<std::string>> names = ListDirectory(folder);
  if (!names.ok()) return absl::IsNotFound(names.status()) ? OkStatus() : names.status();
  for (const std::string& name : *names) {
    const StagedCheckpoint staged{folder / name};
    if (!IsGone(staged.manifest())) RETURN_IF_ERROR(SendOne(writer, staged));
    furthest_.erase(staged.folder);
  }
  return OkStatus();
}

Status CheckpointSender::SendOne(const WriterManifest& writer, const StagedCheckpoint& staged) {
  Status committed = Commit(session_, writer, staged, furthest_[staged.folder]);
  // Another sender removes the manifest first, and only after its own commit.
  if (IsGone(staged.manifest())) return OkStatus();
  if (absl::IsInvalidArgument(committed)) {
    ASSIGN_OR_RETURN(const Path place, session_.folder().PlaceForRefused(
                                           writer.id + "-" + staged.folder.filename().native()));
    RETURN_IF_ERROR(Rename(staged.folder, place));
    session_.reporter().Loss(
        fmt::format("a checkpoint is not stored ({}); its files are kept in {}", Message(committed),
                    place.native()));
    return OkStatus();
  }
  RETURN_IF_ERROR(committed);
  session_.reporter().Progress(0);
  if (RemoveAll(staged.manifest()).ok()) RemoveAll(staged.folder).IgnoreError();
  return OkStatus();
}

}  // namespace trackd
