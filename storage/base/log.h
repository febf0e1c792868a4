// The server's log, on standard error. Thread-safe.
#pragma once

#include <string_view>

namespace trackd {

void LogWarning(std::string_view message);

}  // namespace trackd
