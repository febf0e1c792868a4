#pragma once

#include <memory>

#include "client/cli/commands.h"
#include "client/remote/remote.h"
#include "storage/logdir/exporter.h"

namespace trackd {

// An export of a remote server's experiments on this machine.
class Mirror {
 public:
  // Asks the server what the options mean. Fails if it is away, or if a filter has a mistake.
  static StatusOr<std::unique_ptr<Mirror>> Connect(const CommonOptions& common,
                                                   const MirrorOptions& options);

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
  explicit Mirror(std::unique_ptr<Remote> remote) : remote_(std::move(remote)) {}

  const std::unique_ptr<Remote> remote_;
  Selection selection_;
  std::string id_;
  std::unique_ptr<Exporter> exporter_;
  Status last_;
};

}  // namespace trackd
