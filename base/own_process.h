// Settings for trackd's own programs; never for a user's process.
#pragma once

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>

namespace trackd {

// Buffers of megabytes come and go many times a second. By default each is mapped and faulted in
// anew, and every thread hoards its own.
inline void ReuseLargeAllocations() {
  mallopt(M_MMAP_THRESHOLD, 24 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_ARENA_MAX, 1);
}

// Gives back what that has kept.
inline void ReleaseFreeMemory() { malloc_trim(0); }

// As far as is allowed. It often starts at 1,024.
inline void RaiseFileLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1 << 20));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace trackd
