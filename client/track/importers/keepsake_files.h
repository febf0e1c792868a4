// Parses the JSON files of a Keepsake repository. A field that is missing or has the wrong type
// keeps its default.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trackd/v1/model.pb.h"

namespace trackd::keepsake {

struct Checkpoint {
  // Keepsake's whole id, which names its archive.
  std::string id;
  bool has_archive = false;
  // Without ids and tree.
  v1::Checkpoint info;
};

struct Experiment {
  std::string id;
  bool has_archive = false;
  // Only the params are set.
  v1::Experiment info;
  v1::Writer writer;
  // Only the packages are set.
  v1::Provenance provenance;
  std::vector<Checkpoint> checkpoints;
  int checkpoints_without_id = 0;
  // The quoted names of the metrics that are not numbers.
  std::set<std::string> other_metrics;
};

// Returns nothing unless `text` is a JSON object with a valid id, which is 32 or more hex digits.
std::optional<Experiment> ParseExperiment(std::string_view text);

// Both return 0 if the text does not hold the value.
int64_t ParseVersion(std::string_view repository);
double ParseLastHeartbeat(std::string_view heartbeat);

}  // namespace trackd::keepsake
