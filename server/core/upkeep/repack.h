// Giving back the disk space of chunks that the index no longer has.
// Each step leaves the store whole, and the next collection goes on from there.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "server/core/store/notices.h"
#include "server/core/store/store.h"
#include "storage/packs/pack_store.h"
#include "storage/tables/chunks.h"

namespace trackd {

// What a pack would take if it held only these chunks; 0 for none.
int64_t PackSizeFor(std::span<const db::Chunk> chunks);

// The bytes of a pack, with zeros in place of those of its `chunks` that cannot be read.
StatusOr<std::string> ReadWhatIsLeft(PackStore& packs, const db::Pack& pack,
                                     std::span<const db::Chunk> chunks);

// Copies the chunks of `packs` to a new one. A pack with damage is left as it is, and named in
// `notices`.
Status Repack(Store& store, std::span<const std::string> packs, Notices::List& notices);

// Removes those of `packs` that have no chunks, once no read can still use them. Returns the names.
// `taken` is from Store::TakePacks.
StatusOr<std::set<std::string>> RemoveEmptyPacks(Store& store, HeldLock& taken,
                                                 std::span<const std::string> packs);

// Removes the packs that were written but not indexed, as after a crash. Returns their size.
StatusOr<int64_t> RemoveUnindexedPacks(Store& store, bool dry_run);

}  // namespace trackd
