#pragma once

#include "client/library/setup/setup.h"

namespace trackd {

// A run that died with its agent never says when it ended. This tells such runs in the spool that
// their log folder is now another experiment's, or a later `track sync` would give them its files.
void TakeLogFolder(const Setup& setup);

}  // namespace trackd
