#include "client/track/importers/tar_archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <map>

#include "base/names.h"
#include "base/text.h"
#include "storage/formats/chunks/tree.h"

namespace trackd {
namespace {

using Entry = v1::Tree::Entry;

// An archive may unpack to this much, and this many times its own size.
constexpr int64_t kAllowanceBytes = 1 << 30;
constexpr int64_t kHighestRatio = 100;

std::string WithoutFirstPart(const char* member) {
  std::string path = Path(member == nullptr ? "" : member).lexically_normal();
  if (path.ends_with('/')) path.pop_back();
  const size_t slash = path.find('/');
  return slash == std::string::npos ? "" : path.substr(slash + 1);
}

class TarReader {
 public:
  explicit TarReader(const Path& path) : path_(path) {}

  Status Open(const File& file) {
    ASSIGN_OR_RETURN(const struct stat info, file.Stat());
    limit_ = kAllowanceBytes + kHighestRatio * info.st_size;
    archive_read_support_filter_gzip(reader_.get());
    archive_read_support_format_tar(reader_.get());
    return archive_read_open_fd(reader_.get(), file.fd(), 1 << 20) == ARCHIVE_OK ? OkStatus()
                                                                                 : Damage();
  }

  // Null at the end.
  StatusOr<archive_entry*> Next() {
    archive_entry* member = nullptr;
    const int result = archive_read_next_header(reader_.get(), &member);
    if (result == ARCHIVE_EOF) return nullptr;
    // A warning is about a name that the locale cannot show, whose bytes are kept.
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return Damage();
    if (const Status few = CheckTreeEntries(++members_); !few.ok()) return Refusal(Message(few));
    // As declared, so that the refusal is quick, and the holes of sparse files count.
    declared_ += std::clamp<int64_t>(archive_entry_size(member), 0, limit_ + 1);
    if (std::max<int64_t>(declared_, archive_filter_bytes(reader_.get(), 0)) <= limit_)
      return member;
    return Refusal(
        fmt::format("it unpacks to more than {}; unpack it, and pack it again without compression",
                    HumanSize(limit_)));
  }

  StatusOr<size_t> Read(std::span<char> buffer) {
    size_t done = 0;
    while (done < buffer.size()) {
      const la_ssize_t got =
          archive_read_data(reader_.get(), buffer.data() + done, buffer.size() - done);
      if (got < 0) return Damage();
      if (got == 0) break;
      done += static_cast<size_t>(got);
    }
    // The map of a sparse file may reach beyond its size.
    read_ += static_cast<int64_t>(done);
    if (read_ > declared_) return Refusal("a file is longer than its header says");
    return done;
  }

  Status Refusal(std::string_view why) const {
    return Damaged("{} is not imported: {}", path_.native(), why);
  }

 private:
  Status Damage() const {
    const char* why = archive_error_string(reader_.get());
    return Damaged("{} is damaged: {}", path_.native(), why == nullptr ? "it ends too soon" : why);
  }

  const Path& path_;
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader_{archive_read_new(),
                                                                       archive_read_free};
  int64_t limit_ = 0;
  size_t members_ = 0;
  int64_t declared_ = 0;
  int64_t read_ = 0;
};

}  // namespace

StatusOr<std::string> ReadTarArchive(const Path& archive,
                                     absl::FunctionRef<StatusOr<v1::Blob>(MemberReader)> store) {
  ASSIGN_OR_RETURN(const File file, File::Open(archive));
  TarReader reader(archive);
  RETURN_IF_ERROR(reader.Open(file));

  std::map<std::string, Entry> entries;
  while (true) {
    ASSIGN_OR_RETURN(archive_entry * member, reader.Next());
    if (member == nullptr) break;
    Entry entry;
    entry.set_path(WithoutFirstPart(archive_entry_pathname(member)));
    entry.set_permissions(archive_entry_perm(member) & ACCESSPERMS);
    const mode_t type = archive_entry_filetype(member);
    if (entry.path().empty() || (type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK))
      continue;
    if (type == AE_IFDIR) entry.set_type(Entry::TYPE_DIRECTORY);
    if (type == AE_IFLNK && archive_entry_symlink(member) != nullptr) {
      entry.set_type(Entry::TYPE_SYMLINK);
      entry.set_link_target(archive_entry_symlink(member));
    }
    if (std::max(entry.path().size(), entry.link_target().size()) > kMaxPathBytes)
      return reader.Refusal(fmt::format("a path has more than {} bytes", kMaxPathBytes));
    if (type == AE_IFREG) {
      ASSIGN_OR_RETURN(*entry.mutable_content(),
                       store([&](std::span<char> buffer) { return reader.Read(buffer); }));
    }
    entries[entry.path()] = entry;
  }
  v1::Tree tree;
  for (auto& [path, entry] : entries) *tree.add_entries() = std::move(entry);
  std::string serialized = tree.SerializeAsString();
  if (const Status safe = ParseTree(serialized).status(); !safe.ok())
    return reader.Refusal(Message(safe));
  return serialized;
}

}  // namespace trackd
