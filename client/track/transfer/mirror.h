#pragma once

#include <memory>

#include "client/track/query/finder.h"
#include "client/track/remote/remote.h"
#include "storage/export/exporter.h"

namespace trackd {

// An export of a remote server's experiments on this machine.
class Mirror {
 public:
  // Mirrors the experiments that match all the filters and, if `names` is not empty, have one of
  // those names. Fails if the server is unreachable, or if a filter has a mistake. The finder's
  // Remote must outlive the mirror.
  static StatusOr<std::unique_ptr<Mirror>> Connect(const Finder& finder,
                                                   const std::vector<std::string>& names,
                                                   const std::vector<std::string>& filters,
                                                   bool with_system);

  // Mirrors of the same store and the same selection of experiments have the same id.
  const std::string& id() const { return id_; }

  // FailedPrecondition: another process writes to the folder.
  Status Open(const Path& folder, Exporter::Pruning pruning);

  // Does one round of work, and returns how long to wait before the next. If the server is
  // unreachable, it says so once.
  Seconds Poll();

  // Works until nothing is left to do. Fails if the server is unreachable.
  Status CatchUp();

  size_t experiment_count() const { return exporter_->experiment_count(); }

 private:
  explicit Mirror(Remote& remote) : remote_(remote) {}

  Remote& remote_;
  Selection selection_;
  std::string id_;
  std::unique_ptr<Exporter> exporter_;
  Status last_;
};

}  // namespace trackd
