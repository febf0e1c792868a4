#pragma once

#include <cstdint>
#include <string>

#include "base/file.h"

namespace trackd {

enum class EmbeddedStart : uint8_t {
  kWhenNeeded,
  // For a thread of low priority, which the server would inherit.
  kNever,
};

// Returns the address of the user's own server for the folder `data`, and starts that server unless
// it runs. It exits by itself when idle. Any number of processes may call this at once.
// PermissionDenied: the folder cannot be used.
// Unavailable, at once: it does not run, and `start` is kNever.
StatusOr<std::string> EnsureEmbeddedServer(const Path& data, EmbeddedStart start);

}  // namespace trackd
