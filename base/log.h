#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

namespace trackd {

// The server's log, on standard error: a line for each event, with a time, a level and named
// fields. Tokens are blanked. Thread-safe.

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };
enum class LogFormat : uint8_t { kLogfmt, kJson };

// Call it before any thread starts. The default is logfmt, from kInfo up.
void SetUpLog(LogFormat format, LogLevel lowest);
bool IsLogged(LogLevel level);

using LogFields = std::initializer_list<std::pair<std::string_view, std::string_view>>;
void Log(LogLevel level, std::string_view event, LogFields fields = {});

}  // namespace trackd
