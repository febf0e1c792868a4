#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <set>

#include "base/clock.h"
#include "base/status.h"

namespace trackd {

// Does one kind of work for each of an agent's runs, again and again. It has a thread for each run,
// up to a limit. The threads never end, so a lane must never be destroyed. Thread-safe.
class Lane {
 public:
  // Works once, and returns how long to rest. After an error, it is tried again ever less often.
  using Work = std::function<StatusOr<Seconds>()>;
  // Tells the runs apart.
  using Key = const void*;

  static constexpr Seconds kUntilWoken{24 * 3600};

  Lane() = default;
  // `niceness` applies to its threads, and to those that they start.
  explicit Lane(int niceness) : niceness_(niceness) {}

  void Add(Key key, Work work, Seconds delay = Seconds(0));
  // Ends the current or the next rest of a run, unless that follows an error.
  void Wake(Key key);
  // Does not wait for work that is under way.
  void Remove(Key key);

 private:
  struct Task {
    std::shared_ptr<const Work> work;
    SteadyClock::time_point due;
    bool running = false;
    bool woken = false;
    // Zero unless the last try failed.
    Seconds backoff{0};
  };

  [[noreturn]] void Serve();
  // Waits for the next task that is due, and marks it as running.
  std::pair<Key, std::shared_ptr<const Work>> TakeNext();
  void Finish(Key key, const StatusOr<Seconds>& rest);
  // The caller holds mutex_.
  void Schedule(Key key, Task& task, Seconds delay);

  const int niceness_ = 0;

  // Held by the one idle thread that watches the clock. It is first in the lock order.
  std::mutex watch_mutex_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Key, Task> tasks_;
  // The tasks that are not running.
  std::set<std::pair<SteadyClock::time_point, Key>> queue_;
  size_t threads_ = 0;
  std::minstd_rand random_{std::random_device{}()};
};

}  // namespace trackd
