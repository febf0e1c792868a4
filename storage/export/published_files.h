#pragma once

#include <functional>
#include <string>

#include "base/file.h"
#include "storage/export/feed.h"
#include "storage/export/projector.h"
#include "trackd/internal/export_state.pb.h"

namespace trackd {

// Reports trouble that does not stop the export.
using Warn = std::function<void(const std::string&)>;

// Puts the files of a log folder that are not event files where their plugins find them. Each
// appears whole or not at all; only a large file that has grown is extended in place.
class FilePublisher {
 public:
  FilePublisher(Feed& feed, const Warn& warn) : feed_(feed), warn_(warn) {}

  // Repeating it does no harm. A file that cannot be written is skipped with a warning, unless
  // waiting may help.
  // Projector configs also name the embeddings in `state`.
  Status Publish(const v1::ReadChangesResponse& changes, const Path& experiment_folder,
                 internal::ExportState& state);

 private:
  Status Tolerate(std::string_view path, const Status& status) const;
  Status PublishFile(const v1::FileChange& change, const Path& path);
  Status PublishProjectorConfigs(const v1::ReadChangesResponse& changes,
                                 const Path& experiment_folder, const internal::ExportState& state);
  StatusOr<std::string> ReadSafeConfig(const v1::LogFile& file, const Path& folder);

  Feed& feed_;
  const Warn& warn_;
  ProjectorCheck projector_;
};

}  // namespace trackd
