#pragma once

#include <string>
#include <vector>

#include "server/core/store/store.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Verifies a whole store, even while a server is using it.

struct CheckReport {
  int64_t experiments = 0;
  int64_t chunks = 0;
  int64_t chunk_bytes = 0;
  // The number of damaged chunks that were repaired from the backup.
  int64_t healed = 0;
  // Describes the damage in the database and in packs.
  std::vector<std::string> damage;

  struct Touched {
    v1::Experiment experiment;
    // The parts of the experiment that cannot be read.
    std::vector<std::string> parts;
  };
  std::vector<Touched> touched;

  bool IsClean() const { return damage.empty() && touched.empty(); }
};

// Records which chunks are damaged, so that clients send them again. If `backup` is not null, it
// first repairs them from there.
StatusOr<CheckReport> CheckStore(Store& store, Store* backup = nullptr);

}  // namespace trackd
