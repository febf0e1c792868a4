#pragma once

#include <atomic>
#include <string>

#include "base/clock.h"
#include "client/spool/spool.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"

namespace trackd {

// Delivers the runs that earlier jobs on this machine have left in the spool. Offline runs are
// skipped, since they wait for `track sync`.
class Leftovers final : private Reporter {
 public:
  // Losses are reported to `job` as warnings, because they are not that job's own.
  Leftovers(Path spool, Remote& remote, Reporter& job)
      : spool_(std::move(spool)), remote_(remote), job_(job) {}

  // Tries once to deliver each run that is meant for this remote and has no live process or agent.
  void Deliver();

  // Thread-safe.
  Seconds SinceProgress() const { return Seconds(age_.elapsed().count() - progressed_at_); }

 private:
  void Progress(int64_t /*bytes*/) override { progressed_at_ = age_.elapsed().count(); }
  void Warn(const std::string& /*text*/) override {}
  void Loss(const std::string& text) override { job_.Warn("of an earlier job: " + text); }

  const Path spool_;
  Remote& remote_;
  Reporter& job_;
  const Stopwatch age_;
  std::atomic<double> progressed_at_ = 0;
};

}  // namespace trackd
