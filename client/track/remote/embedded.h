#pragma once

#include <string>

#include "base/file.h"

namespace trackd {

// Returns the address of the user's own server for the folder `data`, and starts that server unless
// it runs. It exits by itself when idle. Any number of processes may call this at once.
// PermissionDenied: the folder cannot be used.
// Unavailable, at once: it does not run, and this thread has a lower priority than its process.
StatusOr<std::string> EnsureEmbeddedServer(const Path& data);

}  // namespace trackd
