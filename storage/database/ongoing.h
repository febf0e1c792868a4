#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <set>

namespace trackd {

// Tracks work in progress, so that a caller can wait for it. Waiting does not delay work that
// begins later. Thread-safe.
class Ongoing {
 public:
  // Marks one piece of work as in progress until it is destroyed.
  class Work {
   public:
    explicit Work(Ongoing& all) : all_(all) {
      const std::lock_guard lock(all_.mutex_);
      all_.open_.insert(number_ = ++all_.begun_);
    }
    Work(const Work&) = delete;
    Work& operator=(const Work&) = delete;
    ~Work() {
      const std::lock_guard lock(all_.mutex_);
      all_.open_.erase(number_);
      all_.ended_.notify_all();
    }

   private:
    Ongoing& all_;
    uint64_t number_ = 0;
  };

  // Returns once all work that began before this call has ended.
  void Await() {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [this, begun = begun_] { return open_.empty() || *open_.begin() > begun; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  uint64_t begun_ = 0;
  std::set<uint64_t> open_;
};

}  // namespace trackd
