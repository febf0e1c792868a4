#pragma once

#include <map>
#include <string>

#include "base/file.h"
#include "client/spool/manifests.h"
#include "client/spool/spool.h"
#include "client/track/delivery/session.h"
#include "client/track/remote/reporter.h"

namespace trackd {

// Delivers the items that writers have staged, and removes each once it is committed. An item that
// the server refuses is set aside and reported. Not thread-safe.
class StagedSender {
 public:
  explicit StagedSender(Session& session) : session_(session) {}

  // Sends one writer's items, in order.
  Status Send(const WriterManifest& writer);

 private:
  using Commit = Status (*)(Session&, const std::string& writer_id, const Staged&, Reporter&);

  Status SendOne(const WriterManifest& writer, const Staged& staged, const Path& manifest,
                 Commit commit);

  Session& session_;
  // For each item, the most bytes that any attempt has delivered.
  std::map<Path, int64_t> furthest_;
};

}  // namespace trackd
