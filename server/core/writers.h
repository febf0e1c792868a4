// The life of a writer: opened, heard from, lost, ended.
#pragma once

#include "server/core/store.h"
#include "storage/metadata/sources.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::OpenWriterResponse> OpenWriter(Store& store, const v1::OpenWriterRequest& request);

StatusOr<v1::EndWriterResponse> EndWriter(Store& store, const v1::EndWriterRequest& request);

// Saves `writer` as heard at `now`, and as alive at `alive_at` by its host's clock.
Status SaveHeartbeat(Transaction& tx, db::Writer& writer, double now, double alive_at);

// Marks writers as lost that have been silent for a lease, not counting the server's own downtime.
Status MarkLostWriters(Store& store);

}  // namespace trackd
