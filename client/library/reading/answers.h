#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/library/helper/socket.h"
#include "client/library/helper/link.h"
#include "trackd/client.h"

namespace trackd {

// Turns a helper's JSON into the objects of the public API.
struct Answers {
  static StoredExperiment Experiment(const std::shared_ptr<HelperLink>& helper,
                                     const std::string& json);
  static std::vector<StoredExperiment> Experiments(const std::shared_ptr<HelperLink>& helper,
                                                   const std::string& json);
  // None for null.
  static std::optional<StoredCheckpoint> Checkpoint(const std::shared_ptr<HelperLink>& helper,
                                                    const std::string& json);
  static std::vector<StoredCheckpoint> Checkpoints(const std::shared_ptr<HelperLink>& helper,
                                                   const std::string& json);
  static std::vector<StoredLogFile> LogFiles(const HelperMessage& answer);
  static Series Scalars(const HelperMessage& answer);
  static std::vector<ValueSeries> ListedValues(const HelperMessage& answer);
  static std::vector<StoredValue> Values(const HelperMessage& answer);
};

[[noreturn]] void Throw(const Status& status);

template <typename T>
T ValueOrThrow(StatusOr<T> result) {
  if (!result.ok()) Throw(result.status());
  return *std::move(result);
}

}  // namespace trackd
