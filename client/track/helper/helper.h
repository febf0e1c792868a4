#pragma once

#include "base/status.h"

namespace trackd {

// Starts a helper for the library, which answers the requests that arrive on the socket at standard
// input. Returns at once. The helper continues in a separate process, so call this before any
// thread starts. It exits when the socket closes, or after a minute without a request.
Status StartHelper();

}  // namespace trackd
