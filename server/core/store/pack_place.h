// Where a store keeps its packs. Unless that is beside its SQLite database, the place and the
// database hold the same owner id. So no replica writes packs where the others do not look, and no
// gc removes another store's packs because its own index lacks them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "storage/database/database.h"
#include "storage/packs/pack_store.h"

namespace trackd {

struct PackPlace {
  // s3://BUCKET/PREFIX, or a folder.
  std::string location;
  // The others are for S3.
  std::string endpoint;
  bool use_instance_role = false;
  int64_t cache_bytes = 256 << 20;
};

StatusOr<std::unique_ptr<PackStore>> OpenPackStore(const PackPlace& place);

// Empty if the place has none.
StatusOr<std::string> ReadPacksOwnerId(PackStore& packs);

std::string NewPacksOwnerId(const std::string& store_id);

// Makes the place that of the store which `tx` is of. It replaces only an owner id that starts with
// `replaceable`, which an interrupted call has left.
// FailedPrecondition: it has the owner id or the packs of another.
Status ClaimPackPlace(Transaction& tx, PackStore& packs, const std::string& location,
                      const std::string& owner_id, std::string_view replaceable);

// Claims the place if the store has no packs yet. FailedPrecondition: it keeps them elsewhere.
Status CheckPackPlace(Database& database, PackStore& packs, const std::string& location);

}  // namespace trackd
