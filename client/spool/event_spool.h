#pragma once

#include <map>
#include <string>

#include "base/file.h"
#include "client/common/settings.h"
#include "client/spool/manifests.h"
#include "client/spool/spool.h"
#include "client/spool/spool_file.h"

namespace trackd {

// Appends events to a writer's event files in the spool, with one folder for each mode. A file is
// complete once its folder has a later file, and is removed after delivery. Appended events survive
// the death of the process. Not thread-safe; only one instance at a time may write a mode.
class EventSpool {
 public:
  EventSpool(const RunFolder& run, const WriterManifest& writer, SpoolLimit limit);

  // `event` is a serialized tb.Event with the time `wall_time`. ResourceExhausted: the disk is
  // full, or the undelivered data has reached the limit.
  Status Append(const std::string& mode, std::string_view event, double wall_time);

  // Whether somebody has deleted a file that is still being appended to.
  bool HasDeletedFile() const;

 private:
  struct OpenFile {
    SpoolFile file;
    int64_t size = 0;
    bool has_events = false;
  };

  StatusOr<OpenFile> StartFile(const std::string& mode, double wall_time);
  Status CheckRoom() const;
  static Status Write(OpenFile& open, std::string_view event);

  const Path spool_;
  const WriterFolder folder_;
  const std::string signature_;
  const SpoolLimit limit_;
  std::map<std::string, OpenFile> files_;  // By mode.
  int64_t last_number_ = 0;
};

}  // namespace trackd
