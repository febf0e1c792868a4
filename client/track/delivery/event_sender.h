#pragma once

#include <map>

#include "base/file.h"
#include "client/spool/manifests.h"
#include "client/track/delivery/log_file_sender.h"
#include "client/track/delivery/session.h"

namespace trackd {

// Delivers the event files that a writer has in the spool, and removes those that are complete. Not
// thread-safe.
class EventSender {
 public:
  EventSender(Session& session, WriterManifest writer)
      : session_(session), writer_(std::move(writer)) {}

  // After an error, call it again.
  Status Send();

 private:
  Session& session_;
  const WriterManifest writer_;
  std::map<Path, LogFileSender> files_;
};

}  // namespace trackd
