// Queries on the aliases of checkpoints, and on their history.
#pragma once

#include <string>
#include <vector>

#include "storage/tables/checkpoints.h"
#include "trackd/v1/checkpoints.pb.h"

namespace trackd::db {

// Who changes an alias, and when.
struct Mover {
  std::string name;
  double time = 0;
};

// Takes the alias from the checkpoint of the same experiment that had it.
Status PutAlias(Transaction& tx, const Checkpoint& checkpoint, std::string_view name,
                const Mover& mover);
Status DeleteAlias(Transaction& tx, CheckpointId checkpoint, std::string_view name,
                   const Mover& mover);

// For each project and name, the checkpoint that "@NAME" refers to. An empty project means any.
StatusOr<std::vector<v1::AliasMove>> ListCurrentAliases(Transaction& tx, std::string_view project);
// The latest changes of one name, newest first.
StatusOr<std::vector<v1::AliasMove>> ListAliasMoves(Transaction& tx, std::string_view project,
                                                    std::string_view name, int limit);

}  // namespace trackd::db
