// Converts the spool's manifests to the API's messages.
#pragma once

#include <string>

#include "client/spool/manifests.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// The result has no tree.
v1::Checkpoint ToCheckpoint(const CheckpointManifest& manifest, const std::string& writer_id);
v1::EditExperimentRequest ToRequest(const EditManifest& manifest, const std::string& writer_id);

}  // namespace trackd
