// Queries on what writers resumed from, and where they restored it to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/database/database.h"

namespace trackd::db {

// The first answer that a writer got when it asked where to resume.
struct Resumption {
  SourceId writer = kNoSource;
  // The first writer of its attempt to ask, whose answer the other ranks share.
  SourceId first_writer = kNoSource;
  std::optional<CheckpointId> checkpoint;
  // By the server's clock.
  double asked_at = 0;
};

// Oldest first.
StatusOr<std::vector<Resumption>> ListResumptions(Transaction& tx, ExperimentId experiment);
Status InsertResumption(Transaction& tx, const Resumption& resumption);

struct PathClaim {
  std::string writer_uid;
  std::string checkpoint_uid;
};

// Lists the claims of running writers whose experiments are not in the trash.
StatusOr<std::vector<PathClaim>> ListPathClaims(Transaction& tx, std::string_view path_id);
Status DeleteEndedPathClaims(Transaction& tx, std::string_view path_id);
// Replaces the writer's earlier claim on that path.
Status PutPathClaim(Transaction& tx, std::string_view path_id, SourceId writer,
                    std::string_view checkpoint_uid);

}  // namespace trackd::db
