// Finds secrets in text, in one pass and without regular expressions.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trackd {

// Only this many bytes of a secret are examined.
inline constexpr size_t kLongestSecret = 4096;

enum class TextKind : uint8_t {
  // Output, notes and messages. Text like "token: the" is ordinary there, so a value after a
  // secret's name counts only if it looks random or is a known secret.
  kProse,
  // A command line, or the text of a param.
  kOptions,
};

struct SecretScan {
  struct Place {
    size_t begin = 0;
    size_t end = 0;
  };
  // Where the secrets are. Places may overlap, and exclude a token's well-known prefix.
  std::vector<Place> places;

  // If more text follows, the bytes from offset `undecided` on may still turn out to be secret, and
  // the next scan must start at offset `context` to decide. Both equal the text's size if nothing
  // is undecided.
  size_t undecided = 0;
  size_t context = 0;
};

// Finds tokens in well-known formats, passwords in URLs, values that follow a secret's name, and
// the `known` values. A known value is found anywhere if it is distinctive, and otherwise only
// after a secret's name.
SecretScan ScanForSecrets(std::string_view text, TextKind kind, std::span<const std::string> known);

// If all of `value` is a token in a well-known format, returns the size of its prefix, else 0.
size_t TokenPrefixSize(std::string_view value);

}  // namespace trackd
