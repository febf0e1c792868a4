// Reading an experiment's points and log files.
#pragma once

#include "server/core/store.h"
#include "storage/series/columns.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

struct Scalars {
  Columns points;
  bool downsampled = false;
};

StatusOr<Scalars> ReadScalars(Store& store, const v1::ReadScalarsRequest& request);
StatusOr<v1::AppendPointsRequest> ReadWriterPoints(Store& store,
                                                   const v1::ReadWriterPointsRequest& request);
StatusOr<v1::ListLogFilesResponse> ListLogFiles(Store& store,
                                                const v1::ListLogFilesRequest& request);
StatusOr<v1::ReadLogFileResponse> ReadLogFile(Store& store, const v1::ReadLogFileRequest& request);

}  // namespace trackd
