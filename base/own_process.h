// Settings for trackd's own programs; never for a user's process.
#pragma once

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>

namespace trackd {

// Makes malloc reuse large buffers, which trackd allocates and frees many times a second. By
// default, each one is mapped and faulted in again, and each thread keeps its own free memory.
inline void ReuseLargeAllocations() {
  mallopt(M_MMAP_THRESHOLD, 24 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_ARENA_MAX, 1);
}

// Returns the free memory that malloc has kept to the system.
inline void ReleaseFreeMemory() { malloc_trim(0); }

// Raises the limit on open files, which often starts at 1,024, as far as is allowed.
inline void RaiseFileLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1 << 20));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace trackd
