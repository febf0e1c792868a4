#pragma once

#include <string>
#include <string_view>

#include "base/id.h"

namespace trackd {

// Access tokens. A token is "trackd_" and 64 hex digits, so it can be recognised in any text.

inline constexpr std::string_view kTokenPrefix = "trackd_";
inline constexpr size_t kTokenDigits = 64;

inline std::string NewToken() { return std::string(kTokenPrefix) + RandomId() + RandomId(); }

inline bool IsToken(std::string_view text) {
  return text.size() == kTokenPrefix.size() + kTokenDigits && text.starts_with(kTokenPrefix) &&
         text.find_first_not_of("0123456789abcdef", kTokenPrefix.size()) == std::string_view::npos;
}

// Returns the offset of the first token at or after `from`, or npos.
inline size_t FindToken(std::string_view text, size_t from = 0) {
  size_t at = text.find(kTokenPrefix, from);
  while (at != std::string_view::npos &&
         !IsToken(text.substr(at, kTokenPrefix.size() + kTokenDigits)))
    at = text.find(kTokenPrefix, at + 1);
  return at;
}

// Replaces the digits of each token with stars.
inline std::string WithoutTokens(std::string text) {
  for (size_t at = FindToken(text); at != std::string::npos; at = FindToken(text, at))
    text.replace(at + kTokenPrefix.size(), kTokenDigits, kTokenDigits, '*');
  return text;
}

}  // namespace trackd
