#include "base/shared_disk.h"

#include <sys/vfs.h>

#include <algorithm>
#include <array>

namespace trackd {
namespace {

// As statfs reports them.
constexpr std::array<uint32_t, 12> kSharedFileSystems = {
    0x6969,      // NFS
    0x0BD00BD0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0x00C36400,  // Ceph
    0xAAD7AAEA,  // PanFS
    0x18031977,  // WekaFS
    0xFF534D42,  // CIFS
    0xFE534D42,  // SMB2
    0x5346414F,  // AFS
    0x01021997,  // 9P
    0x65735546,  // FUSE, which in a cluster is mostly an object store or GlusterFS
};

}  // namespace

bool IsOnSharedDisk(const Path& path) {
  Path existing = RealPath(path);
  while (existing.has_filename() && !Exists(existing)) existing = existing.parent_path();
  // Closing any other kind of descriptor would drop this process's locks on the file.
  const StatusOr<File> file = File::Open(existing, O_PATH);
  struct statfs system{};
  return file.ok() && fstatfs(file->fd(), &system) == 0 &&
         std::ranges::count(kSharedFileSystems, static_cast<uint32_t>(system.f_type)) > 0;
}

}  // namespace trackd
