// Sending data that does not fit in the spool, while the job waits.
#pragma once

#include <string>
#include <vector>

#include "client/library/files/saved_files.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"

namespace trackd {

// Reads the files from their original place. Aborted: one changed meanwhile, and nothing was
// committed.
Status SendCheckpointFrom(const std::vector<SavedFile>& files, v1::Checkpoint checkpoint,
                          Remote& remote, const std::string& project, Reporter& reporter);

}  // namespace trackd
