#include "client/track/agent/lane.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

namespace trackd {
namespace {

// Enough for the heartbeats of hundreds of runs to a distant server.
constexpr size_t kMostThreads = 16;
constexpr Seconds kFirstRetry{0.1};
constexpr Seconds kLongestRetry{2};

}  // namespace

void Lane::Add(Key key, Work work, Seconds delay) {
  const std::lock_guard lock(mutex_);
  Task& task = tasks_[key];
  task.work = std::make_shared<const Work>(std::move(work));
  Schedule(key, task, delay);
  if (threads_ >= std::min(tasks_.size(), kMostThreads)) return;
  ++threads_;
  std::thread([this] { Serve(); }).detach();
}

void Lane::Wake(Key key) {
  const std::lock_guard lock(mutex_);
  const auto found = tasks_.find(key);
  if (found == tasks_.end()) return;
  Task& task = found->second;
  task.woken = true;
  // One that is due already keeps its place in the queue.
  if (!task.running && task.backoff == Seconds(0) && task.due > SteadyClock::now())
    Schedule(key, task, Seconds(0));
}

void Lane::Remove(Key key) {
  const std::lock_guard lock(mutex_);
  if (const auto task = tasks_.extract(key)) queue_.erase({task.mapped().due, key});
}

void Lane::Serve() {
  if (niceness_ != 0) std::ignore = nice(niceness_);  // On Linux, of this thread only.
  while (true) {
    const auto [key, work] = TakeNext();
    Finish(key, (*work)());
  }
}

std::pair<Lane::Key, std::shared_ptr<const Lane::Work>> Lane::TakeNext() {
  const std::lock_guard watch(watch_mutex_);
  std::unique_lock lock(mutex_);
  while (queue_.empty() || queue_.begin()->first > SteadyClock::now()) {
    if (queue_.empty()) {
      changed_.wait(lock);
    } else {
      changed_.wait_until(lock, SteadyClock::time_point(queue_.begin()->first));
    }
  }
  const Key key = queue_.extract(queue_.begin()).value().second;
  Task& task = tasks_.at(key);
  task.running = true;
  task.woken = false;
  return {key, task.work};
}

void Lane::Finish(Key key, const StatusOr<Seconds>& rest) {
  const std::lock_guard lock(mutex_);
  const auto found = tasks_.find(key);
  if (found == tasks_.end()) return;
  Task& task = found->second;
  task.running = false;
  if (rest.ok()) {
    task.backoff = Seconds(0);
    return Schedule(key, task, task.woken ? Seconds(0) : *rest);
  }
  task.backoff = std::clamp(task.backoff * 2, kFirstRetry, kLongestRetry);
  // Not in step with other agents.
  Schedule(key, task, task.backoff * std::uniform_real_distribution(0.5, 1.0)(random_));
}

void Lane::Schedule(Key key, Task& task, Seconds delay) {
  queue_.erase({task.due, key});
  task.due = SteadyClock::now() + std::chrono::duration_cast<SteadyClock::duration>(delay);
  const auto place = queue_.emplace(task.due, key).first;
  if (place == queue_.begin()) changed_.notify_one();
}

}  // namespace trackd
