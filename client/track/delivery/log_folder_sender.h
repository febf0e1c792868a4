#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "client/track/delivery/log_file_sender.h"

namespace trackd {

// Keeps the server current with all files below some folders, which need not exist. A file that is
// deleted stays on the server. Not thread-safe.
//
// It polls, because network file systems do not announce changes. Every call checks the files that
// changed recently. Full scans are so rare that an idle folder of any size costs almost nothing.
class LogFolderSender {
 public:
  // Given a path below one of the folders, says whether to leave it out.
  using Exclusion = std::function<bool(const Path&)>;

  // If two folders have a file with the same relative path, the one in the first folder is sent.
  LogFolderSender(std::vector<Path> folders, Exclusion excluded)
      : folders_(std::move(folders)), excluded_(std::move(excluded)) {}

  // Looks at the files, and returns whether Send has something to do.
  bool Look(Urgency urgency);

  Status Send(LogTarget& target, Urgency urgency);

  // The total size of all files, as last observed.
  int64_t total_bytes() const { return total_bytes_; }
  size_t file_count() const { return files_.size(); }

 private:
  struct Watched {
    LogFileSender sender;
    uint64_t scan = 0;  // The last scan that found the file.
  };
  using Visited = std::set<std::pair<dev_t, ino_t>>;

  void ScanAll();
  void Scan(const Path& folder, const std::string& prefix, Visited& ancestors);
  void Observe(const Path& path, const std::string& name, const struct stat& info);

  const std::vector<Path> folders_;
  const Exclusion excluded_;
  std::map<std::string, Watched> files_;  // By name.
  // The names of the files that changed lately, and of those with something to send.
  std::set<std::string> lively_;
  std::set<std::string> pending_;
  std::vector<std::string> unreadable_;
  std::set<std::string> reported_;
  int64_t total_bytes_ = 0;

  uint64_t scans_ = 0;
  Stopwatch since_scan_;
  Seconds scan_interval_{0};
};

// Sends every byte of the files below a folder to which nobody writes any more.
Status SendFinishedFolder(const Path& folder, LogTarget target);

}  // namespace trackd
