#include "client/library/fork_count.h"

#include <pthread.h>

#include <atomic>

namespace trackd {

uint64_t ForkCount() {
  static std::atomic<uint64_t> forks = 0;
  [[maybe_unused]] static const int kWatching = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks.load(std::memory_order_relaxed);
}

}  // namespace trackd
