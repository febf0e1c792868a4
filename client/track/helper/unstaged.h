// Sending what the spool has no room for, while the job waits.
#pragma once

#include <string>
#include <vector>

#include "client/library/files/saved_files.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"

namespace trackd {

// Reads the files where they lie. Aborted, with nothing committed, if one changes meanwhile.
Status SendCheckpointFrom(const std::vector<SavedFile>& files, v1::Checkpoint checkpoint,
                          Remote& remote, const std::string& project, Reporter& reporter);

}  // namespace trackd
