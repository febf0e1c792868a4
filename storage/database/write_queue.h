#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <span>

#include "base/clock.h"
#include "storage/database/database.h"

namespace trackd {

// Groups writes into shared commits. A caller that finds no commit in progress commits all queued
// writes, with one fsync. Thread-safe.
class WriteQueue {
 public:
  // Runs `group` in one transaction and commits it. Never called twice at once.
  using Commit = std::function<Status(Database::Work group)>;

  // `on_commit` is called after each commit that succeeds.
  WriteQueue(size_t largest_group, Commit commit, std::function<void()> on_commit)
      : largest_group_(largest_group),
        commit_(std::move(commit)),
        on_commit_(std::move(on_commit)) {}

  // Implements Database::Write if `hurried` is set, and otherwise WriteUnhurried.
  Status Run(Database::Work work, bool hurried);

 private:
  struct Write;

  static Status RunGroup(Transaction& tx, std::span<Write* const> group);

  const size_t largest_group_;
  const Commit commit_;
  const std::function<void()> on_commit_;

  std::mutex mutex_;
  std::deque<Write*> queue_;
  bool committing_ = false;
  // Whether the next commit must not wait for more writes.
  bool hurry_ = false;
  SteadyClock::time_point gather_until_;
};

}  // namespace trackd
