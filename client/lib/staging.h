// Copying a checkpoint's files to the spool, where the trainer cannot overwrite them.
#pragma once

#include <vector>

#include "client/spool/spool.h"

namespace trackd {

struct StagingRules {
  // A path within this folder keeps its place below it; else within the working folder. Any other
  // keeps only its last part.
  Path root;
  // Left out whole when a checkpoint holds it. When it holds the checkpoint, its event files are.
  Path logs_path;
  // Left out whole.
  std::vector<Path> excluded;
};

// Copies the file or folder at `source`, if that is not empty, and then writes the manifest. After
// an error nothing is left.
Status StageCheckpoint(const Path& source, const StagingRules& rules,
                       const CheckpointManifest& manifest, const StagedCheckpoint& staged);

}  // namespace trackd
