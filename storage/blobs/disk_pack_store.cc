#include "storage/blobs/pack_store.h"

namespace trackd {
namespace {

class DiskPackStore final : public PackStore {
 public:
  explicit DiskPackStore(Path folder) : folder_(std::move(folder)) {}

  Status Put(std::string_view name, std::string_view bytes) override {
    const Path path = PathOf(name);
    RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
    RETURN_IF_ERROR(ReplaceFile(path, bytes, Durability::kPowerCut));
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

 private:
  Path PathOf(std::string_view name) const { return folder_ / name.substr(0, 2) / name; }

  const Path folder_;
};

}  // namespace

StatusOr<std::unique_ptr<PackStore>> OpenDiskPackStore(const Path& folder) {
  RETURN_IF_ERROR(MakeDirectories(folder));
  RETURN_IF_ERROR(SyncDirectory(folder.parent_path()));
  return std::make_unique<DiskPackStore>(folder);
}

}  // namespace trackd
