#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "trackd/internal/export_state.pb.h"

namespace trackd {

inline constexpr int32_t kExportVersion = 2;

// The event files of an export, and each experiment's export state in the .trackd folder.
//
// Each step is recorded before it is carried out. If the process dies, Recover() completes the step
// with identical bytes, so a TensorBoard that has read half a record can continue. Nothing is
// synced. IsIntact() detects what a power cut breaks, and that is then rebuilt. Not thread-safe.
class ExportFolder {
 public:
  // Creates the folder if need be. A new export is closed to other users.
  // FailedPrecondition: another process is writing to it.
  static StatusOr<ExportFolder> Open(const Path& root);

  // Whether `root` is missing, empty or an export. Check this, because an exporter removes whatever
  // is in its way.
  static bool IsFreeToUse(const Path& root);

  // Whether the folder was deleted or replaced since Open().
  bool WasRemoved() const;

  StatusOr<std::vector<std::string>> ListExperiments() const;

  // None if the experiment was never exported, or its state is unreadable.
  std::optional<internal::ExportState> Load(const std::string& experiment_id) const;

  // Whether every event file has the size that `state` says.
  bool IsIntact(const internal::ExportState& state) const;

  // Appends to the event files and saves the new state. After an error, no other step is carried
  // out before this one is complete.
  Status Apply(const internal::ExportStep& step);

  // Completes the last step, if it was cut short. Call it before looking at any state.
  Status Recover();

  // Removes an experiment's state and `folder`.
  Status Remove(const std::string& experiment_id, const std::string& folder) const;

  const Path& root() const { return root_; }

 private:
  ExportFolder(Path root, File pending) : root_(std::move(root)), pending_(std::move(pending)) {}

  Path StatePath(const std::string& experiment_id) const;
  Status CarryOut(const internal::ExportStep& step) const;

  Path root_;
  File pending_;  // Holds the last step, and the lock.
  bool unfinished_ = true;
};

}  // namespace trackd
