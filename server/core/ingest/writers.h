#pragma once

#include "server/core/store/store.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::OpenWriterResponse> OpenWriter(Store& store, const v1::OpenWriterRequest& request);

}  // namespace trackd
