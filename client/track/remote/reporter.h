#pragma once

#include <string>

#include "trackd/v1/model.pb.h"

namespace trackd {

// Receives the progress, warnings and losses of a delivery. Must be thread-safe if the senders that
// share it run concurrently.
class Reporter {
 public:
  virtual ~Reporter() = default;

  // Something was delivered, or found to be there already.
  virtual void Progress(int64_t bytes) = 0;

  virtual void Warn(const std::string& text) = 0;

  // Something will never be stored.
  virtual void Loss(const std::string& text) = 0;

  void Pass(const google::protobuf::RepeatedPtrField<v1::Notice>& notices) {
    for (const v1::Notice& notice : notices)
      notice.loss() ? Loss(notice.text()) : Warn(notice.text());
  }
};

// A reporter that can show the progress of a task.
class TaskReporter : public Reporter {
 public:
  // Starts counting anew. `total` is in bytes, or 0 if unknown.
  virtual void Begin(std::string task, int64_t total) = 0;
};

}  // namespace trackd
