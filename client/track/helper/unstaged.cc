#include "client/track/helper/unstaged.h"

#include <sys/stat.h>

#include "client/track/remote/blob_upload.h"

namespace trackd {
namespace {

using Entry = v1::Tree::Entry;

Entry& AddEntry(v1::Tree& tree, const std::string& path, Entry::Type type, mode_t mode) {
  Entry& entry = *tree.add_entries();
  entry.set_path(path);
  entry.set_type(type);
  entry.set_permissions(mode & ACCESSPERMS);
  return entry;
}

StatusOr<v1::Blob> AddFiles(const std::vector<SavedFile>& files, BlobUpload& upload) {
  v1::Tree tree;
  const std::string& top = files.front().source.place;
  for (size_t slash = top.find('/'); slash != std::string::npos; slash = top.find('/', slash + 1))
    AddEntry(tree, top.substr(0, slash), Entry::TYPE_DIRECTORY, 0755);
  for (const SavedFile& file : files) {
    const SourceFile& source = file.source;
    if (S_ISLNK(source.mode)) {
      AddEntry(tree, source.place, Entry::TYPE_SYMLINK, source.mode)
          .set_link_target(file.link_target);
    } else if (S_ISREG(source.mode)) {
      Entry& entry = AddEntry(tree, source.place, Entry::TYPE_FILE, source.mode | S_IRUSR);
      ASSIGN_OR_RETURN(*entry.mutable_content(), upload.AddFile(source.path));
    } else if (!source.place.empty()) {
      AddEntry(tree, source.place, Entry::TYPE_DIRECTORY, source.mode | S_IRWXU);
    }
  }
  return upload.AddBytes(tree.SerializeAsString());
}

}  // namespace

Status SendCheckpointFrom(const std::vector<SavedFile>& files, v1::Checkpoint checkpoint,
                          Remote& remote, const std::string& project, Reporter& reporter) {
  return UploadUntilCommitted(remote, project, reporter, [&](BlobUpload& upload) -> StatusOr<bool> {
    if (!files.empty()) {
      StatusOr<v1::Blob> tree = AddFiles(files, upload);
      // First, since a change may be why a read has failed.
      RETURN_IF_ERROR(CheckUnchanged(files));
      ASSIGN_OR_RETURN(*checkpoint.mutable_tree(), std::move(tree));
    }
    return upload.Commit(checkpoint);
  });
}

}  // namespace trackd
