#pragma once

#include "base/file.h"

namespace trackd {

// Whether `path` is on a file system that other machines may mount too, such as NFS or Lustre. The
// path need not exist yet.
bool IsOnSharedDisk(const Path& path);

}  // namespace trackd
