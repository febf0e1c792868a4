#include "client/cli/parts/tar_upload.h"

#include <archive.h>
#include <archive_entry.h>

#include "storage/blobs/tree.h"

namespace trackd {
namespace {

using Entry = v1::Tree::Entry;

Status DamageIn(const Path& path, archive* reader) {
  const char* why = archive_error_string(reader);
  return Damaged("{} is damaged: {}", path.native(), why == nullptr ? "it ends too soon" : why);
}

std::string WithoutFirstPart(const char* member) {
  std::string path = Path(member == nullptr ? "" : member).lexically_normal();
  if (path.ends_with('/')) path.pop_back();
  const size_t slash = path.find('/');
  return slash == std::string::npos ? "" : path.substr(slash + 1);
}

StatusOr<v1::Blob> AddContent(BlobUpload& upload, const Path& path, archive* reader) {
  return upload.AddStream([&](std::span<char> buffer) -> StatusOr<size_t> {
    size_t done = 0;
    while (done < buffer.size()) {
      const la_ssize_t got = archive_read_data(reader, buffer.data() + done, buffer.size() - done);
      if (got < 0) return DamageIn(path, reader);
      if (got == 0) break;
      done += static_cast<size_t>(got);
    }
    return done;
  });
}

}  // namespace

StatusOr<v1::Blob> AddTarArchive(BlobUpload& upload, const Path& archive) {
  ASSIGN_OR_RETURN(const File file, File::Open(archive));
  const std::unique_ptr<struct archive, decltype(&archive_read_free)> reader(archive_read_new(),
                                                                             archive_read_free);
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_tar(reader.get());
  if (archive_read_open_fd(reader.get(), file.fd(), 1 << 20) != ARCHIVE_OK)
    return DamageIn(archive, reader.get());

  std::map<std::string, Entry> entries;
  while (true) {
    archive_entry* member = nullptr;
    const int result = archive_read_next_header(reader.get(), &member);
    if (result == ARCHIVE_EOF) break;
    // A warning is about a name that the locale cannot show, whose bytes are kept.
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return DamageIn(archive, reader.get());
    Entry entry;
    entry.set_path(WithoutFirstPart(archive_entry_pathname(member)));
    entry.set_mode(archive_entry_perm(member) & ACCESSPERMS);
    const mode_t type = archive_entry_filetype(member);
    if (entry.path().empty() || (type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK))
      continue;
    if (type == AE_IFDIR) entry.set_type(Entry::TYPE_DIRECTORY);
    if (type == AE_IFLNK && archive_entry_symlink(member) != nullptr) {
      entry.set_type(Entry::TYPE_SYMLINK);
      entry.set_link_target(archive_entry_symlink(member));
    }
    if (type == AE_IFREG) {
      ASSIGN_OR_RETURN(*entry.mutable_content(), AddContent(upload, archive, reader.get()));
    }
    entries[entry.path()] = entry;
  }
  v1::Tree tree;
  for (auto& [path, entry] : entries) *tree.add_entries() = std::move(entry);
  const std::string serialized = tree.SerializeAsString();
  if (const Status safe = ParseTree(serialized).status(); !safe.ok())
    return Damaged("{} is not imported: {}", archive.native(), Message(safe));
  return upload.AddBytes(serialized);
}

}  // namespace trackd
