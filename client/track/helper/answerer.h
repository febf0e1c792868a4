#pragma once

#include <optional>
#include <string>

#include "client/library/helper/socket.h"
#include "client/track/query/finder.h"
#include "client/track/query/stored_files.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"

namespace trackd {

// Answers the requests of the C++ and Python clients. Their logic is here, so that both have the
// same.
class Answerer {
 public:
  // `remote` and `reporter` must outlive this.
  Answerer(Remote& remote, const std::string& project, const std::string& home_project,
           TaskReporter& reporter)
      : remote_(remote), finder_(remote, project, reporter, home_project), reporter_(reporter) {}

  StatusOr<HelperMessage> Answer(const HelperRequest& request);

 private:
  using Request = const HelperRequest&;
  using Reply = StatusOr<HelperMessage>;

  Reply Experiments(Request request);
  Reply Experiment(Request request);
  Reply EditExperiment(Request request);
  Reply Describe(Request request);
  // The payload is the steps, the times and the values, as three arrays.
  Reply Scalars(Request request);
  Reply ListValues(Request request);
  // The payload is each value's array and then its files.
  Reply Values(Request request);
  // In both, the payload is the paths, each ended by a NUL.
  Reply LogFiles(Request request);
  Reply Files(Request request);
  // In both, the payload is at most "size" bytes from "offset". Read's text is the file's size.
  Reply ReadLog(Request request);
  Reply Read(Request request);
  Reply Checkpoints(Request request);
  Reply Checkpoint(Request request);
  Reply EditCheckpoint(Request request);
  // The payload is the step after which automatic steps go on, if that is to change.
  Reply LastCheckpoint(Request request);
  Reply Hello(Request request);
  // For what the spool cannot take.
  Reply SendCheckpoint(Request request);
  Reply SendUnstaged(Request request);
  Reply CheckOut(Request request);
  Reply Remove(Request request);

  Status Open(const std::string& checkpoint_id, bool with_parts);

  Remote& remote_;
  const Finder finder_;
  TaskReporter& reporter_;
  // The checkpoint that was last read from.
  std::pair<std::string, bool> open_id_;
  std::optional<StoredFiles> open_;
};

}  // namespace trackd
