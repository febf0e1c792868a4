#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "storage/base/clock.h"
#include "storage/logdir/experiment_export.h"

namespace trackd {

// Keeps a folder that TensorBoard reads current with a store. It continues where an earlier
// exporter stopped, however that ended, and rebuilds what was deleted or damaged. Trouble with one
// experiment does not hold up the others. Not thread-safe.
class Exporter {
 public:
  struct Options {
    Path root;
    Warn warn;
    // How long a folder stays away before it is rebuilt. TensorBoard forgets a run only if it is
    // missing at a reload, by default every 5 s.
    Seconds absence{6};
  };

  // `feed` must outlive the exporter. FailedPrecondition: another process exports to the folder.
  static StatusOr<std::unique_ptr<Exporter>> Open(Feed& feed, Options options);

  // Takes each experiment that has changed one page further, and checks a few of the others.
  // Returns whether more can be done at once. Call it at least once a second.
  StatusOr<bool> Poll();

  // Whether the last Poll() left nothing to do, now or later.
  bool IsCurrent() const { return due_.empty(); }

 private:
  struct Active {
    ExperimentExport writer;
    Stopwatch idle;
  };

  Exporter(Feed& feed, Options options, ExportFolder folder)
      : feed_(feed), options_(std::move(options)), folder_(std::move(folder)) {}

  Status ReopenIfRemoved();
  Status FindChanges();
  void CheckSome();
  // Returns whether the experiment is still behind.
  StatusOr<bool> Advance(const std::string& id);
  void Postpone(const std::string& id, Seconds delay);

  Feed& feed_;
  const Options options_;
  ExportFolder folder_;

  std::string store_id_;
  int64_t revision_ = 0;
  // All are by experiment id.
  std::map<std::string, std::string> folders_;
  std::map<std::string, SteadyClock::time_point> due_;
  std::map<std::string, Active> active_;

  Stopwatch since_check_;
  std::string last_checked_;
};

}  // namespace trackd
