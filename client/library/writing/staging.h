// Putting a checkpoint into the spool.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "client/library/files/saved_files.h"
#include "client/library/setup/setup.h"
#include "client/library/writing/process_writer.h"
#include "client/spool/manifests.h"

namespace trackd {

struct CheckpointFiles {
  // The first is the one that was given.
  std::vector<SavedFile> files;
  // As Checkpoint.saved_from.
  std::string saved_from;
  // Secrets and tools' files.
  std::vector<std::string> left_out;
};

// The file or folder at `source`, without the log folder, the spool and the embedded store; if it
// is a whole project, also without what is no part of one. A path within the project's folder keeps
// its place below that; else within the working folder. Any other keeps only its last part.
StatusOr<CheckpointFiles> ListCheckpointFiles(const Path& source, const Setup& setup);

// What is recorded of a path that is saved by reference.
StatusOr<std::string> ReferenceTo(const Path& source);

// Copies the files, and then writes the manifest. After an error nothing is left. Aborted: a file
// has changed since it was listed. ResourceExhausted: the spool or its disk has no room for them.
Status StageCheckpoint(const std::vector<SavedFile>& files, CheckpointManifest manifest,
                       const Setup& setup, ProcessWriter& writer);

}  // namespace trackd
