#pragma once

#include <memory>

#include "client/track/query/finder.h"
#include "client/track/remote/remote.h"
#include "storage/export/exporter.h"

namespace trackd {

// An export of a remote server's experiments on this machine.
class Mirror {
 public:
  // Mirrors the experiments that have one of the names, if any are given, and match all the
  // filters. Fails if the server is away, or if a filter has a mistake. The finder's Remote must
  // outlive it.
  static StatusOr<std::unique_ptr<Mirror>> Connect(const Finder& finder,
                                                   const std::vector<std::string>& names,
                                                   const std::vector<std::string>& filters,
                                                   bool with_system);

  // The same for the same store and choice of experiments.
  const std::string& id() const { return id_; }

  // FailedPrecondition: another process writes to the folder.
  Status Open(const Path& folder, Exporter::Pruning pruning);

  // Does a round of work. Returns how long to wait before the next. While the server is away, it
  // says so once.
  Seconds Poll();

  // The same, until nothing is left to do. Fails if the server is away.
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
