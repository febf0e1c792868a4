// Which writers are alive: those that are heard from, until they are lost.
#pragma once

#include "server/core/store/store.h"
#include "storage/tables/sources.h"

namespace trackd {

// Has `writer` heard at `now`, and alive at `alive_at` by its host's clock.
void NoteAlive(db::Writer& writer, double now, double alive_at);
// The same, saved. A lost writer runs again.
Status SaveHeartbeat(Transaction& tx, db::Writer& writer, double now, double alive_at);

// Marks writers as lost that have been silent for a lease, not counting the server's own downtime.
Status MarkLostWriters(Store& store);

}  // namespace trackd
