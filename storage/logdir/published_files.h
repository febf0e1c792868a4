// Puts the files of a log folder that are not event files where their plugins find them.
#pragma once

#include "storage/base/file.h"
#include "storage/logdir/feed.h"

namespace trackd {

// Writes the file below `experiment_folder`. It appears whole or not at all; only a large file that
// has grown is extended in place. Repeating a change does no harm.
Status PublishFile(Feed& feed, const v1::FileChange& change, const Path& experiment_folder);

}  // namespace trackd
