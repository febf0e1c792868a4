// Where a store keeps its packs. Unless that is beside its SQLite database, the place and the
// database hold the same mark. So no replica writes packs where the others do not look, and no gc
// takes another store's packs for strays.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "storage/packs/pack_store.h"
#include "storage/database/database.h"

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
StatusOr<std::string> ReadPacksMark(PackStore& packs);

std::string NewPacksMark(const std::string& store_id);

// Makes the place that of the store which `tx` is of. It replaces only a mark that starts with
// `replaceable`, which an interrupted call has left.
// FailedPrecondition: it has the mark or the packs of another.
Status MarkPackPlace(Transaction& tx, PackStore& packs, const std::string& location,
                     const std::string& mark, std::string_view replaceable);

// Marks both if the store has no packs yet. FailedPrecondition: it keeps them elsewhere.
Status CheckPackPlace(Database& database, PackStore& packs, const std::string& location);

}  // namespace trackd
