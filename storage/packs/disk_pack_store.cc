#include "base/id.h"
#include "storage/packs/pack_store.h"

namespace trackd {
namespace {

class DiskPackStore final : public PackStore {
 public:
  explicit DiskPackStore(Path folder) : folder_(std::move(folder)) {}

  Status Put(std::string_view name, std::string_view bytes) override {
    const Path path = PathOf(name);
    RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
    RETURN_IF_ERROR(ReplaceFile(path, bytes, Durability::kPowerCut));
    // Most packs are never read, and would push the database out of the page cache.
    if (const StatusOr<File> file = File::Open(path); file.ok())
      posix_fadvise(file->fd(), 0, 0, POSIX_FADV_DONTNEED);
    return SyncDirectory(folder_);  // The sub-folder may be new.
  }

  StatusOr<std::string> Read(std::string_view name, int64_t offset, size_t size) override {
    StatusOr<File> file = File::Open(PathOf(name));
    if (absl::IsNotFound(file.status())) return Damaged("pack {} is missing from the store", name);
    RETURN_IF_ERROR(file.status());
    ASSIGN_OR_RETURN(std::string bytes, file->Read(offset, size));
    if (bytes.size() < size) return Damaged("pack {} is cut short", name);
    return bytes;
  }

  StatusOr<std::vector<Listed>> List() override {
    std::vector<Listed> packs;
    ASSIGN_OR_RETURN(const std::vector<std::string> groups, ListDirectory(folder_));
    for (const std::string& group : groups) {
      if (group.size() != 2) continue;
      ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(folder_ / group));
      for (const std::string& name : names) {
        const StatusOr<struct stat> info = Stat(folder_ / group / name);
        if (!info.ok() || !(IsId(name) || name.starts_with(PendingFile::kPrefix))) continue;

        packs.push_back({IsId(name) ? name : fmt::format("{}/{}", group, name), info->st_size});
      }
    }
    return packs;
  }

  Status Remove(std::string_view name) override {
    return RemoveAll(IsId(name) ? PathOf(name) : folder_ / name);
  }

 private:
  Path PathOf(std::string_view name) const { return folder_ / name.substr(0, 2) / name; }

  const Path folder_;
};

}  // namespace

StatusOr<std::unique_ptr<PackStore>> OpenDiskPackStore(const Path& folder) {
  RETURN_IF_ERROR(MakeDirectories(folder, kPrivateFolder));
  RETURN_IF_ERROR(SyncDirectory(folder.parent_path()));
  return std::make_unique<DiskPackStore>(folder);
}

}  // namespace trackd
