#pragma once

#include <string>
#include <vector>

#include "client/library/setup/setup.h"
#include "client/library/writing/process_writer.h"

namespace trackd {

// Stages the git commit of the project's folder; and, if that folder was given, a snapshot of its
// code and the uncommitted changes. Returns what could not be recorded.
std::vector<std::string> StageProvenance(const Setup& setup, ProcessWriter& writer);

}  // namespace trackd
