#pragma once

#include "base/status.h"

namespace trackd {

// Becomes a helper of the library: answers the requests that come over the socket at standard
// input. Returns at once, and the helper is then a process of its own; so call it before any thread
// starts. It exits when the socket closes, or after a minute without a request.
Status StartHelper();

}  // namespace trackd
