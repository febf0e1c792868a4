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

// Copies a log folder's files, other than event files, to where TensorBoard's plugins look for
// them. Each file appears atomically, except that a large file that has grown is extended in place.
class FilePublisher {
 public:
  FilePublisher(Feed& feed, const Warn& warn) : feed_(feed), warn_(warn) {}

  // Idempotent. A file that cannot be written is skipped with a warning, unless a later retry may
  // succeed. The projector configs that it writes also list the embeddings in `state`.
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
