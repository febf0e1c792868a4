#pragma once

#include <optional>

#include "client/library/helper/protocol.h"
#include "client/track/query/finder.h"
#include "client/track/query/stored_files.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"

namespace trackd {

// Answers the library's requests by calling the server.
class Answerer {
 public:
  // `reporter` must outlive this.
  Answerer(const HelperSetup& setup, TaskReporter& reporter)
      : remote_(setup.destination),
        finder_(remote_, setup.project, reporter, setup.home_project),
        reporter_(reporter) {}

  StatusOr<HelperAnswer> Answer(const HelperRequest& request);

 private:
  // answerer.cc has a specialization for each request.
  template <typename Request>
  StatusOr<typename Request::Answer> Handle(const Request& request);

  // Keeps the checkpoint's list of files for the reads that follow.
  StatusOr<const StoredFiles::Entry*> FindFile(const CheckpointUid& checkpoint,
                                               const std::string& path);

  Remote remote_;
  const Finder finder_;
  TaskReporter& reporter_;
  // The checkpoint that was last read from, and whether that included its other parts.
  std::pair<CheckpointUid, bool> open_id_;
  std::optional<StoredFiles> open_;
};

}  // namespace trackd
