#pragma once

#include <optional>
#include <string>
#include <thread>

#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// The writer through which something is imported. It sends heartbeats while it lives.
class ImportWriter {
 public:
  // The ids in `request` should follow from what is imported, so that doing it again adds only what
  // is new. If that experiment was removed, or the id is another project's, it derives the next
  // ids.
  static StatusOr<ImportWriter> Open(Remote& remote, v1::OpenWriterRequest request,
                                     Reporter& reporter);

  const std::string& id() const { return id_; }
  const v1::Experiment& experiment() const { return experiment_; }

  // Without `alive_at`, it and its experiment take the times of its event files.
  Status End(v1::Status status, std::optional<double> alive_at = std::nullopt);

 private:
  ImportWriter(Remote& remote, Reporter& reporter, std::string id, v1::Experiment experiment);

  Remote* remote_;
  Reporter* reporter_;
  std::string id_;
  v1::Experiment experiment_;
  std::jthread heartbeats_;
};

}  // namespace trackd
