#pragma once

#include <map>
#include <string>

#include "base/clock.h"
#include "storage/export/event_encoder.h"
#include "storage/export/export_folder.h"
#include "storage/export/published_files.h"

namespace trackd {

// Brings one experiment's folder up to date, a page of changes at a time. All that must last is in
// the ExportFolder, so an instance may be dropped at any time, and must be after an error.
class ExperimentExport {
 public:
  enum class Progress : uint8_t {
    kCurrent,
    kBehind,
    // The folder is damaged, or was written from another store. It must be removed.
    kBroken,
    // It holds HParams records that no longer hold. It must be removed too, and this instance
    // should be the one to rebuild it.
    kStale,
  };

  ExperimentExport(Feed& feed, ExportFolder& folder, const Warn& warn, std::string experiment_id,
                   bool with_system)
      : feed_(feed),
        folder_(folder),
        files_(feed, warn),
        experiment_id_(std::move(experiment_id)),
        with_system_(with_system) {}

  // `live_experiments` says how many share the exporter's time.
  StatusOr<Progress> Advance(size_t live_experiments);

  // How long to wait before the next Advance. Two sources that write one series far apart in step
  // have it sent anew at every point, which would soon fill the disk.
  Seconds Rest() const;

 private:
  StatusOr<v1::DescribeExperimentResponse> Describe();
  // Decides whether the HParams sessions must be apart. False if it is too late.
  StatusOr<bool> PlaceSessions(const v1::ReadChangesResponse& changes,
                               internal::ExportState& state);
  void CountRepairs(const v1::ReadChangesResponse& changes);
  void EncodeEdits(const v1::ReadChangesResponse& changes, internal::ExportStep& step);
  // False if records that were written are stale.
  StatusOr<bool> RefreshHParams(const v1::ReadChangesResponse& changes, size_t live_experiments,
                                internal::ExportStep& step);
  // Notes what a running TensorBoard has read of a folder that is rebuilt for its HParams.
  Progress GiveUp(const internal::ExportState& state);
  void LeaveReplacedFilesEmpty(const internal::ExportStep& step);

  Feed& feed_;
  ExportFolder& folder_;
  FilePublisher files_;
  const std::string experiment_id_;
  const bool with_system_;
  std::map<Path, EventEncoder> encoders_;  // By run.

  double repaired_points_ = 0;  // Lately.
  Stopwatch since_repair_;

  v1::Status hparams_status_ = v1::STATUS_UNSPECIFIED;
  Stopwatch since_hparams_;
  Seconds hparams_took_{0};
  int rebuilds_for_params_ = 0;
  // The event files that such a rebuild has yet to replace, by run.
  std::map<std::string, Path> replaced_files_;
};

}  // namespace trackd
