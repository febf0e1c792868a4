#pragma once

#include <string>
#include <vector>

#include "client/library/setup/setup.h"
#include "client/library/writing/process_writer.h"

namespace trackd {

// Stages the git commit of the project's folder. If the user gave that folder, it also stages a
// code snapshot and the uncommitted changes. Returns a message for each thing it could not record.
std::vector<std::string> StageProvenance(const Setup& setup, ProcessWriter& writer);

}  // namespace trackd
