#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/track/query/stored_files.h"
#include "client/track/query/target_folder.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Writes stored files to a folder. Every chunk is verified, and only those that are not in the file
// that is there are fetched. Each file appears whole or not at all.
class Checkout {
 public:
  // Changes nothing; afterwards `target` knows what would be replaced. Both must outlive the
  // result.
  static StatusOr<Checkout> Plan(const StoredFiles& files, TargetFolder& target,
                                 TaskReporter& reporter);

  // Of the files that differ.
  int64_t bytes() const { return bytes_; }

  // A regular file that Write would replace.
  struct OldFile {
    uint64_t inode = 0;
    // Of its chunks. None unless it was read to its end.
    std::optional<std::vector<std::string>> digests;
  };
  // By their paths below the target.
  const std::map<std::string, OldFile>& old_files() const { return old_files_; }

  Status Write(Reporter& reporter);

 private:
  using Entry = StoredFiles::Entry;

  struct Job {
    const Entry* entry;
    // Where the file that is there has chunks of the new one, by digest.
    std::map<std::string, int64_t> reusable;
  };

  Checkout(const StoredFiles& files, TargetFolder& target) : files_(&files), target_(&target) {}

  const StoredFiles* files_;
  TargetFolder* target_;
  std::vector<Job> jobs_;
  std::map<std::string, OldFile> old_files_;
  // Files whose content is right.
  std::vector<const Entry*> same_;
  int64_t bytes_ = 0;
};

// Writes an experiment's log files: all, those of rank N below "rank-N", or those of one rank.
class LogCheckout {
 public:
  // As Checkout::Plan.
  static StatusOr<LogCheckout> Plan(Remote& remote, const std::string& experiment_id,
                                    std::optional<int32_t> rank, TargetFolder& target,
                                    bool with_system = true);

  int64_t file_count() const { return file_count_; }
  int64_t bytes() const { return bytes_; }

  Status Write(Reporter& reporter);

 private:
  LogCheckout(Remote& remote, TargetFolder& target) : remote_(&remote), target_(&target) {}

  Remote* remote_;
  TargetFolder* target_;
  std::map<std::string, v1::LogFile> missing_;
  int64_t file_count_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace trackd
