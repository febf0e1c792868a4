#pragma once

#include <cstdint>
#include <string>

#include "base/file.h"

namespace trackd {

enum class EmbeddedStart : uint8_t {
  kWhenNeeded,
  // For a thread with a low priority, since the server would inherit that priority.
  kNever,
};

// Returns the address of the user's embedded server for the folder `data`, and starts that server
// if necessary. The server exits when it is idle. Any number of processes may call this at once.
// PermissionDenied: the folder cannot be used.
// Unavailable, without waiting: the server is not running, and `start` is kNever.
StatusOr<std::string> EnsureEmbeddedServer(const Path& data, EmbeddedStart start);

}  // namespace trackd
