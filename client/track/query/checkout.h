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

// Writes stored files to a folder. Every chunk is verified, and chunks that the existing file
// already has are not fetched. Each file appears atomically.
class Checkout {
 public:
  // Plans the checkout without changing anything. Afterwards `target` knows what would be replaced.
  // `files` and `target` must outlive the result.
  static StatusOr<Checkout> Plan(const StoredFiles& files, TargetFolder& target,
                                 TaskReporter& reporter);

  // The total size of the files that differ.
  int64_t bytes() const { return bytes_; }

  // A regular file that Write would replace.
  struct OldFile {
    uint64_t inode = 0;
    // The digests of its chunks. Unset unless the file was read to its end.
    std::optional<std::vector<std::string>> digests;
  };
  // Keyed by path, relative to the target.
  const std::map<std::string, OldFile>& old_files() const { return old_files_; }

  Status Write(Reporter& reporter);

 private:
  using Entry = StoredFiles::Entry;

  struct Job {
    const Entry* entry;
    // The offsets in the existing file of the chunks that the new file needs, by digest.
    std::map<std::string, int64_t> reusable;
  };

  Checkout(const StoredFiles& files, TargetFolder& target) : files_(&files), target_(&target) {}

  const StoredFiles* files_;
  TargetFolder* target_;
  std::vector<Job> jobs_;
  std::map<std::string, OldFile> old_files_;
  // The files that already have the right content.
  std::vector<const Entry*> same_;
  int64_t bytes_ = 0;
};

// Writes an experiment's log files: either those of one rank, or those of all ranks, with rank N's
// in the folder "rank-N".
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
