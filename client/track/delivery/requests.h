// What the spool records, as the API's messages.
#pragma once

#include <string>

#include "client/spool/manifests.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// Without its tree.
v1::Checkpoint ToCheckpoint(const CheckpointManifest& manifest, const std::string& writer_id);
v1::EditExperimentRequest ToRequest(const EditManifest& manifest, const std::string& writer_id);

}  // namespace trackd
