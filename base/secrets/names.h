// Decides by the name of an option, a param or a variable, and by its value, whether that is a
// secret.
#pragma once

#include <cstdint>
#include <string_view>

namespace trackd {

// What a value must look like to count as a secret under some name.
enum class Suspicion : uint8_t {
  kNone,
  // It looks generated: `use_auth_token`, `api_key_prod`.
  kIfRandom,
  // It is no ordinary word and none of a tokenizer: `vault_token`, `auth`.
  kIfDistinctive,
  // It is no word of a tokenizer, such as "</s>": `token`, `hub_token`.
  kUnlessVocabulary,
  // `password`, `api_key`.
  kAlways,
};

// Takes any spelling: "--api-key", "hub.apiKey", "HUB_API_KEY".
Suspicion SuspicionOf(std::string_view name);

// Switches, paths and placeholders such as "${oc.env:KEY}" are never secrets.
bool IsSecretValue(Suspicion suspicion, std::string_view value);

// Whether ordinary output is unlikely to have this text by chance.
bool IsDistinctive(std::string_view value);

// Whether it looks like something that a machine has drawn.
bool LooksRandom(std::string_view value);

}  // namespace trackd
