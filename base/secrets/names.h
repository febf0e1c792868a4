// Decides whether an option, a param or a variable holds a secret, from its name and its value.
#pragma once

#include <cstdint>
#include <string_view>

namespace trackd {

// What a value must look like to count as a secret. The level depends on the value's name.
enum class Suspicion : uint8_t {
  kNone,
  // The value must look randomly generated. For names like `use_auth_token` and `api_key_prod`.
  kIfRandom,
  // The value must be neither an ordinary word nor a tokenizer's token. For `vault_token`, `auth`.
  kIfDistinctive,
  // The value must not be a tokenizer's token, such as "</s>". For `token`, `hub_token`.
  kUnlessVocabulary,
  // Any value counts. For `password`, `api_key`.
  kAlways,
};

// Takes any spelling: "--api-key", "hub.apiKey", "HUB_API_KEY".
Suspicion SuspicionOf(std::string_view name);

// Switches, paths and placeholders such as "${oc.env:KEY}" are never secrets.
bool IsSecretValue(Suspicion suspicion, std::string_view value);

// Whether `value` is unlikely to occur in ordinary output by chance.
bool IsDistinctive(std::string_view value);

// Whether `value` looks randomly generated.
bool LooksRandom(std::string_view value);

}  // namespace trackd
