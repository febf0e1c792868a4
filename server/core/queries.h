// Reading experiments and what they hold.
#pragma once

#include "server/core/store.h"
#include "storage/series/columns.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

StatusOr<v1::ListExperimentsResponse> ListExperiments(Store& store,
                                                      const v1::ListExperimentsRequest& request);
StatusOr<v1::FindExperimentResponse> FindExperiment(Store& store,
                                                    const v1::FindExperimentRequest& request);
StatusOr<Columns> ReadScalars(Store& store, const v1::ReadScalarsRequest& request);
StatusOr<v1::ListLogFilesResponse> ListLogFiles(Store& store,
                                                const v1::ListLogFilesRequest& request);
StatusOr<v1::ReadLogFileResponse> ReadLogFile(Store& store, const v1::ReadLogFileRequest& request);

}  // namespace trackd
