#pragma once

#include "client/library/setup/setup.h"

namespace trackd {

// Tells the dead runs in the spool that their log folder now belongs to another experiment. A run
// that died together with its agent has no end time, so a later `track sync` would otherwise add
// the new experiment's files to it.
void TakeLogFolder(const Setup& setup);

}  // namespace trackd
