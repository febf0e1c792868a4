#pragma once

#include <functional>
#include <map>
#include <string>

#include "storage/logdir/event_encoder.h"
#include "storage/logdir/export_folder.h"
#include "storage/logdir/feed.h"

namespace trackd {

// Reports trouble that does not stop the export.
using Warn = std::function<void(const std::string&)>;

// Brings one experiment's folder up to date, a page of changes at a time. All that must last is in
// the ExportFolder, so an instance may be dropped at any time, and must be after an error.
class ExperimentExport {
 public:
  enum class Progress : uint8_t {
    kCurrent,
    kBehind,
    // The folder is damaged, or was written from another store. It must be removed.
    kBroken,
  };

  ExperimentExport(Feed& feed, ExportFolder& folder, const Warn& warn, std::string experiment_id)
      : feed_(feed), folder_(folder), warn_(warn), experiment_id_(std::move(experiment_id)) {}

  StatusOr<Progress> Advance();

 private:
  // The bytes that `step` appends to the event file in `run`, which it starts if there is none.
  std::string& AppendedTo(const Path& run, double start_time, v1::ExportStep& step) const;
  void EncodeEdits(const v1::Changes& changes, v1::ExportStep& step);
  Status PublishFiles(const v1::Changes& changes, v1::ExportStep& step);

  Feed& feed_;
  ExportFolder& folder_;
  const Warn& warn_;
  const std::string experiment_id_;
  std::map<Path, EventEncoder> encoders_;  // By run folder.
};

}  // namespace trackd
