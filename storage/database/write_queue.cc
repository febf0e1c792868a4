#include "storage/database/write_queue.h"

#include <algorithm>
#include <vector>

namespace trackd {
namespace {

// While unhurried writes come in crowds, their commits are this far apart. One costs as much as
// ten such writes, and has every reader of SQLite drop its cache.
constexpr std::chrono::milliseconds kGatherTime{40};
constexpr size_t kCrowd = 4;

// What one write's error means for its neighbours: they did nothing wrong, and must try again.
Status GroupLost(const Status& cause) {
  return absl::IsResourceExhausted(cause) ? cause : absl::UnavailableError(cause.message());
}

}  // namespace

struct WriteQueue::Write {
  explicit Write(Database::Work queued) : work(queued) {}
  Database::Work work;
  Status status;
  bool done = false;
  std::condition_variable wakeup;
};

Status WriteQueue::Run(Database::Work work, bool hurried) {
  Write write(work);
  std::unique_lock lock(mutex_);
  queue_.push_back(&write);
  if ((hurried || queue_.size() >= largest_group_) && !std::exchange(hurry_, true))
    queue_.front()->wakeup.notify_one();
  write.wakeup.wait(lock, [&] { return write.done || (!committing_ && queue_.front() == &write); });
  if (write.done) return write.status;

  write.wakeup.wait_until(lock, gather_until_, [this] { return hurry_; });
  if (!hurry_ && queue_.size() >= kCrowd) gather_until_ = SteadyClock::now() + kGatherTime;
  const auto end = queue_.begin() + static_cast<int64_t>(std::min(queue_.size(), largest_group_));
  const std::vector<Write*> group(queue_.begin(), end);
  queue_.erase(queue_.begin(), end);
  hurry_ = !queue_.empty();
  committing_ = true;
  lock.unlock();
  const Status committed = commit_([&](Transaction& tx) { return RunGroup(tx, group); });
  if (committed.ok()) on_commit_();
  lock.lock();
  committing_ = false;
  for (Write* member : group) {
    if (!committed.ok()) member->status = committed;
    member->done = true;
    member->wakeup.notify_one();
  }
  if (!queue_.empty()) queue_.front()->wakeup.notify_one();
  return write.status;
}

// A write that fails is undone without its neighbours. Returns an error if the group is lost.
Status WriteQueue::RunGroup(Transaction& tx, std::span<Write* const> group) {
  for (Write* write : group) {
    RETURN_IF_ERROR(tx.Execute("SAVEPOINT one"));
    write->status = write->work(tx);
    write->status.Update(tx.Flush());
    // After some errors, the engine has given up the whole transaction.
    if (!write->status.ok() && !(tx.Execute("ROLLBACK TO one").ok() && tx.Flush().ok()))
      return GroupLost(write->status);
    RETURN_IF_ERROR(tx.Execute("RELEASE one"));
  }
  return OkStatus();
}

}  // namespace trackd
