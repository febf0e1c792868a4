#pragma once

#include <optional>
#include <string>
#include <thread>

#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// The writer through which an import is stored. It sends heartbeats until it is destroyed.
class ImportWriter {
 public:
  // The ids in `request` should be derived from the imported data, so that a repeated import adds
  // only what is new. If that experiment was removed, or the id belongs to another project, new ids
  // are derived from them.
  static StatusOr<ImportWriter> Open(Remote& remote, v1::OpenWriterRequest request,
                                     Reporter& reporter);

  const std::string& id() const { return id_; }
  const v1::Experiment& experiment() const { return experiment_; }

  // Without `alive_at`, the writer and its experiment take their times from the event files.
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
