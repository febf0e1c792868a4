// Editing an experiment's params, labels, notes, name and packages.
#pragma once

#include <string>

#include "server/core/store/notices.h"
#include "server/core/store/store.h"
#include "storage/database/database.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

using TextsByName = google::protobuf::Map<std::string, std::string>;

StatusOr<v1::EditExperimentResponse> EditExperiment(Store& store,
                                                    const v1::EditExperimentRequest& request);

// Stores the valid params, and names each of the others in a notice.
Status AddParams(Transaction& tx, ExperimentId experiment, const TextsByName& params, bool replace,
                 Notices& notices);

// Skips entries that are too long to be packages.
Status AddPackages(Transaction& tx, SourceId writer, const TextsByName& packages);

}  // namespace trackd
