// Which writers are alive: those that are heard from, until they are lost.
#pragma once

#include "server/core/store/store.h"
#include "storage/tables/sources.h"

namespace trackd {

// Has `writer` heard at `now`, and alive at `alive_at` by its host's clock.
void NoteAlive(db::Writer& writer, double now, double alive_at);
// The same, saved. A lost writer runs again.
Status SaveHeartbeat(Transaction& tx, db::Writer& writer, double now, double alive_at);

// Writers that have been silent for a lease become lost. The server's own downtime does not count.
Status ExpireLeases(Store& store);

}  // namespace trackd
