#pragma once

#include <map>
#include <string>

#include "base/file.h"
#include "client/spool/manifests.h"
#include "client/spool/spool.h"
#include "client/track/delivery/session.h"
#include "client/track/remote/reporter.h"

namespace trackd {

// Delivers what writers have staged, and removes each item once it is committed. One that the
// server refuses is set aside and reported. Not thread-safe.
class StagedSender {
 public:
  explicit StagedSender(Session& session) : session_(session) {}

  // Those of one writer, in order.
  Status Send(const WriterManifest& writer);

 private:
  using Commit = Status (*)(Session&, const std::string& writer_id, const Staged&, Reporter&);

  Status SendOne(const WriterManifest& writer, const Staged& staged, const Path& manifest,
                 Commit commit);

  Session& session_;
  // How many bytes of an item any try has got through.
  std::map<Path, int64_t> furthest_;
};

}  // namespace trackd
