// Finds secrets in text, in one pass and without regular expressions.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trackd {

// No more of a secret is looked at.
inline constexpr size_t kLongestSecret = 4096;

enum class TextKind : uint8_t {
  // Output, notes, messages. "token: the" is ordinary there, so a name makes a secret only of a
  // value that looks random or is known.
  kProse,
  // A command line, or the text of a param.
  kOptions,
};

struct SecretScan {
  struct Place {
    size_t begin = 0;
    size_t end = 0;
  };
  // They may overlap. A token's well-known prefix is no part of its place.
  std::vector<Place> places;

  // If the text goes on, the bytes from `undecided` on may yet prove secret, and the next scan
  // needs those from `context` on to tell. Both are the text's size if nothing is open.
  size_t undecided = 0;
  size_t context = 0;
};

// Finds tokens of well-known forms, passwords in URLs, values that follow a secret's name, and the
// `known` values: distinctive ones anywhere, the others only after such a name.
SecretScan ScanForSecrets(std::string_view text, TextKind kind, std::span<const std::string> known);

// The size of the prefix if all of `value` is a token of a well-known form, else 0.
size_t TokenPrefixSize(std::string_view value);

}  // namespace trackd
