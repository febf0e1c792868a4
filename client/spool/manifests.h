// What the spool records besides points, and how it is saved. Text may be any bytes.
#pragma once

#include <map>
#include <string>

#include "client/spool/process.h"
#include "client/spool/settings.h"

namespace trackd {

// What `init` was given.
struct RunManifest {
  std::string experiment_id;
  std::string project;
  std::string name;
  std::string key;
  std::map<std::string, std::string> params;  // As JSON.
  bool renumber_steps = false;
  // The batch job or the launch that the process is part of, if it has no key.
  std::string job;
  // Absolute, or empty.
  std::string logs_path;
  Destination destination;
};

struct WriterManifest {
  std::string id;
  // Empty unless the process is a forked child.
  std::string parent_id;
  int32_t rank = 0;
  int32_t world_size = 0;
  std::string host;
  ProcessId process;
  std::string user;
  std::string command;
  double started_at = 0;
  std::string launch;
  int64_t restart_count = 0;
  std::string logs_folder;
};

struct CheckpointManifest {
  std::string id;
  int64_t sequence = 0;
  int64_t step = 0;
  double created_at = 0;
  std::map<std::string, double> metrics;
  std::string primary_metric;
  bool maximize = false;
};

// The store that first acknowledged a run. It goes to no other.
struct Binding {
  std::string store_id;
  Destination destination;
};

// Both exist for the four types above. A manifest appears whole or not at all.
template <typename Manifest>
Status SaveManifest(const Path& path, const Manifest& manifest);

// NotFound: there is none. FailedPrecondition: it is of a later release. DataLoss: it is damaged.
template <typename Manifest>
StatusOr<Manifest> LoadManifest(const Path& path);

}  // namespace trackd
