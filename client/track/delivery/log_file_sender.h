#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "client/track/delivery/rules.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"

namespace trackd {

// Where the files of one log folder go.
struct LogTarget {
  Remote& remote;
  Reporter& reporter;
  std::string writer_id;
  // Event files that begin after this time belong to a later run.
  double until = HUGE_VAL;
};

// Keeps the server's copy of one file current, sending only new bytes. A file that was truncated,
// rewritten or replaced becomes a new version there. Not thread-safe.
class LogFileSender {
 public:
  // `name` is the file's path below the log folder.
  LogFileSender(Path path, std::string name) : path_(std::move(path)), name_(std::move(name)) {}

  // Records the file's current state, and returns whether it has changed.
  bool Observe(const struct stat& info);

  // Whether Send has something to do.
  bool IsPending(Urgency urgency) const {
    return pending_ || (urgency == Urgency::kFinal && unverified_);
  }

  // Problems with the file itself go to the reporter. A returned error comes from the server, and
  // the call should be repeated.
  Status Send(LogTarget& target, Urgency urgency);

  const Path& path() const { return path_; }
  Seconds quiet_for() const { return since_change_.elapsed(); }

 private:
  // The server's version that the file continues.
  struct Version {
    v1::LogFileName name;
    int64_t number = 0;
    // How many bytes of the file are known to match the server's copy, and their checksum.
    int64_t size = 0;
    uint32_t crc = 0;
    // The checksum of the first and the last few of those bytes.
    uint32_t ends_crc = 0;
    // For an event file, where a record is known to end.
    int64_t records_end = 0;
    ino_t inode = 0;
    // Another sender has the file too, so asking the server what it has is cheaper than sending.
    bool shared = false;
    // The server has been told that the file ends at `size`.
    bool announced = false;
  };

  Status SendOpenFile(LogTarget& target, const File& file, Urgency urgency);
  StatusOr<bool> StillContinues(const File& file, const struct stat& info, Urgency urgency);
  // Leaves version_ empty if the file is not to be sent, now or ever.
  Status FindVersion(LogTarget& target, const File& file, const struct stat& info, Urgency urgency);
  static Status CatchUpWithOthers(LogTarget& target, const File& file, int64_t size,
                                  Version& version);
  Status SendNewBytes(LogTarget& target, const File& file, int64_t size, Urgency urgency,
                      Version& version);
  // Returns the offset up to which an event file's records may be sent, starting at `offset`.
  StatusOr<int64_t> SoundEnd(const File& file, int64_t offset, int64_t size, Urgency urgency);
  // Whether `damage`, which is at `offset`, has lasted so long that it will not be repaired.
  bool HasLasted(std::string_view damage, int64_t offset, Urgency urgency);

  const Path path_;
  const std::string name_;
  struct stat seen_{};
  Stopwatch since_change_;
  Stopwatch since_sent_;
  bool pending_ = false;
  // Some bytes were held back, or were sent after checking only `ends_crc`.
  bool unverified_ = false;
  bool reported_ = false;
  std::optional<Version> version_;

  // The offset at which damage last stopped the sending, and how long that damage has been there.
  int64_t damage_at_ = -1;
  Stopwatch since_damage_;
};

}  // namespace trackd
