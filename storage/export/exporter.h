#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/clock.h"
#include "storage/export/experiment_export.h"
#include "storage/export/selection.h"

namespace trackd {

// Keeps a folder that TensorBoard reads current with a store. It continues where an earlier
// exporter stopped, however that ended, and rebuilds what was deleted or damaged. Trouble with one
// experiment does not hold up the others. Not thread-safe.
class Exporter {
 public:
  // When the folder of an experiment that is not selected goes. Until then it is kept current.
  enum class Pruning : uint8_t { kNever, kAtStart, kAlways };

  struct Options {
    Path root;
    Warn warn;
    Selection selection;
    Pruning pruning = Pruning::kAlways;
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

  size_t experiment_count() const { return folders_.size(); }

 private:
  struct Active {
    ExperimentExport writer;
    Stopwatch idle;
  };

  Exporter(Feed& feed, Options options, ExportFolder folder)
      : feed_(feed), options_(std::move(options)), folder_(std::move(folder)) {}

  Status ReopenIfRemoved();
  Status FindChanges();
  Status Select(bool at_start);
  // Takes care of the experiments that an earlier exporter left in the folder.
  Status Inherit(const std::set<std::string>& selected);
  Status Drop(const std::string& id, const std::string& folder);
  void MakeDue(const v1::Experiment& experiment);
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

  std::map<std::string, Stopwatch> dropped_;  // Lately.

  Stopwatch since_selection_;
  Seconds selection_interval_{0};
  Stopwatch since_check_;
  std::string last_checked_;
};

}  // namespace trackd
