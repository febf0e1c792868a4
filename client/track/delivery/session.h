#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "client/spool/spool.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"

namespace trackd {

// The state of a run's connection to its server: which writers are open there, and which losses
// have not been reported to the server yet. Thread-safe.
class Session final : private Reporter {
 public:
  // Everything given must outlive the session.
  Session(RunFolder folder, RunManifest run, Remote& remote, Reporter& reporter)
      : folder_(std::move(folder)),
        run_(std::move(run)),
        remote_(remote),
        upload_remote_(remote, EmbeddedStart::kNever),
        reporter_(reporter) {}

  // Opens the writer unless it is already open, and binds the run to the first store that accepts
  // it. Returns the response to OpenWriter.
  StatusOr<v1::OpenWriterResponse> Open(const WriterManifest& writer) {
    return Open(writer, remote_);
  }
  StatusOr<v1::OpenWriterResponse> Open(const WriterManifest& writer, Remote& remote);

  // Returns `status`. After a failure every writer is opened again, since the server may have been
  // replaced or restored meanwhile.
  Status ReopenIfFailed(Status status);

  // Leaves a notice on the experiment for each loss that was reported to reporter().
  Status SendLosses();

  Seconds heartbeat_interval() const { return heartbeat_interval_; }

  // The address of the server's web page when a writer was last opened. Empty if it had none.
  std::string page_url();

  const RunFolder& folder() const { return folder_; }
  const RunManifest& run() const { return run_; }
  Remote& remote() { return remote_; }
  // The remote for staged items. The agent sends those at a low priority, which a server would
  // inherit, so this remote never starts the embedded server.
  Remote& upload_remote() { return upload_remote_; }
  Reporter& reporter() { return *this; }

 private:
  void Progress(int64_t bytes) override { reporter_.Progress(bytes); }
  void Warn(const std::string& text) override { reporter_.Warn(text); }
  void Loss(const std::string& text) override;

  const RunFolder folder_;
  const RunManifest run_;
  Remote& remote_;
  Remote upload_remote_;
  Reporter& reporter_;
  std::atomic<Seconds> heartbeat_interval_{Seconds(1)};

  std::mutex mutex_;  // Held while a writer is being opened.
  std::map<std::string, v1::OpenWriterResponse> open_;
  std::string page_url_;

  std::mutex losses_mutex_;
  std::vector<std::string> untold_losses_;
};

}  // namespace trackd
