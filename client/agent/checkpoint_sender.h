#pragma once

#include <map>

#include "client/agent/session.h"

namespace trackd {

// Delivers staged checkpoints, and removes each once it is committed. One that the server refuses
// is set aside and reported. Not thread-safe.
class CheckpointSender {
 public:
  explicit CheckpointSender(Session& session) : session_(session) {}

  // Those of one writer, in order.
  Status Send(const WriterManifest& writer);

 private:
  Status SendOne(const WriterManifest& writer, const StagedCheckpoint& staged);

  Session& session_;
  // How many bytes of a checkpoint any try has got through.
  std::map<Path, int64_t> furthest_;
};

}  // namespace trackd
