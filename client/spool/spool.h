// The layout of a spool. Each `init` makes one run folder in it:
//
//   <experiment id>-<writer id>/
//     run, binding               manifests
//     logs-taken                 the time at which another experiment began to use the log folder
//     files/                     files that are synced beside the log folder, or links to them
//     checkpointed/              links to paths in the log folder that are checkpoints instead
//     writers/<writer id>/       the process, and each forked child that logs
//       writer, *.journal
//       checkpoints/<sequence>/  checkpoint, files/
//
// Any number of senders may deliver a run at once. Each removes what the server has acknowledged,
// so each must expect things to vanish.
#pragma once

#include <string>
#include <vector>

#include "client/spool/manifests.h"

namespace trackd {

struct StagedCheckpoint {
  Path folder;

  // Written last. Without it, the checkpoint is still being staged.
  Path manifest() const { return folder / "checkpoint"; }
  Path files() const { return folder / "files"; }
};

struct WriterFolder {
  Path folder;

  Path manifest() const { return folder / "writer"; }
  Path checkpoints() const { return folder / "checkpoints"; }
  StagedCheckpoint checkpoint(int64_t sequence) const;
};

class RunFolder {
 public:
  explicit RunFolder(Path folder) : folder_(std::move(folder)) {}

  // Creates the spool too, if need be. Both are private to the user.
  static StatusOr<RunFolder> Create(const Path& spool, const RunManifest& run,
                                    const WriterManifest& first_writer);

  // The runs in a spool, or only those of one experiment. A missing spool has none.
  static StatusOr<std::vector<RunFolder>> List(const Path& spool,
                                               std::string_view experiment_id = "");

  // NotFound: the run has been delivered and removed.
  StatusOr<WriterFolder> AddWriter(const WriterManifest& writer) const;

  // The ids of its writers. Empty once the run has been removed.
  StatusOr<std::vector<std::string>> ListWriters() const;

  // Removes a writer, and with the last one the run.
  Status RemoveWriter(const std::string& id) const;

  // Removes the run if it has no writer.
  Status RemoveIfEmpty() const;

  bool IsRemoved() const { return IsGone(writers()); }

  const Path& path() const { return folder_; }
  std::string first_writer_id() const {
    return folder_.native().substr(folder_.native().rfind('-') + 1);
  }
  Path spool() const { return folder_.parent_path(); }
  Path manifest() const { return folder_ / "run"; }
  Path binding() const { return folder_ / "binding"; }
  Path logs_taken() const { return folder_ / "logs-taken"; }
  Path files() const { return folder_ / "files"; }
  Path checkpointed() const { return folder_ / "checkpointed"; }
  WriterFolder writer(const std::string& id) const { return {writers() / id}; }

  // Where something that the server refused is kept, for a person to look at.
  StatusOr<Path> PlaceForRefused(std::string_view name) const;

 private:
  Path writers() const { return folder_ / "writers"; }

  Path folder_;
};

// The command that delivers what waits in `spool`.
std::string SyncCommandLine(const Path& spool);

}  // namespace trackd
