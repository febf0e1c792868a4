// The JSON files of a Keepsake repository. What is missing or of the wrong type is left at its
// default.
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
  // Only params.
  v1::Experiment info;
  v1::Writer writer;
  // Only packages.
  v1::Provenance provenance;
  std::vector<Checkpoint> checkpoints;
  int checkpoints_without_id = 0;
  // The names of the metrics that are no numbers, quoted.
  std::set<std::string> other_metrics;
};

// None unless it is a JSON object with a valid id. Ids are 32 or more hex digits.
std::optional<Experiment> ParseExperiment(std::string_view text);

// Both give 0 for a text that does not tell.
int64_t ParseVersion(std::string_view repository);
double ParseLastHeartbeat(std::string_view heartbeat);

}  // namespace trackd::keepsake
