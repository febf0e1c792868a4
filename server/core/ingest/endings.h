#pragma once

#include "server/core/store/store.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::EndWriterResponse> EndWriter(Store& store, const v1::EndWriterRequest& request);

}  // namespace trackd
