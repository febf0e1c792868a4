#include "base/secrets/names.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"

namespace trackd {
namespace {

// Lists of words have a space before and after each.

// These end a secret's name, also with another word stuck to their front, as in PGPASSWORD.
constexpr auto kSecretEndings = std::to_array<std::string_view>(
    {"password", "passwords", "passwd", "passphrase", "secret", "secrets", "credential",
     "credentials", "apikey", "accesskey", "secretkey", "privatekey", "accountkey", "apitoken",
     "authtoken", "accesstoken", "hftoken", "authorization"});
// Before "key" or "token", these make it a secret.
constexpr std::string_view kIssuers =
    " access account admin anthropic api app auth aws azure bearer bot client cohere comet "
    "consumer "
    "deepseek deploy discord encryption gemini gh git github gitlab google groq hf hub huggingface "
    "kaggle license master mistral mlflow neptune oauth openai openrouter private refresh sas "
    "secret "
    "security service session signing slack ssh subscription telegram together trackd wandb ";
// Before "token", these make it part of a vocabulary, or a count.
constexpr std::string_view kTokenKinds =
    " additional audio blank boi bos class cls delimiter eod eoi eos eot end first image img "
    "initializer input instance last mask max min new next num output pad padding per placeholder "
    "prefix prompt sep separator sos special start stop suffix target unk unknown video ";
// Before "pass", these make it a password.
constexpr std::string_view kAccounts =
    " admin auth database db email ftp http login mail mongo mysql pg postgres proxy redis root "
    "smtp "
    "ssh user ";
// A name that starts with one of these is mostly that of a switch.
constexpr std::string_view kSwitchVerbs = " ask has is no prompt require skip use with without ";
// A name that ends in one of these says where a secret is, or something about it.
constexpr std::string_view kAttributes =
    " arn dir env file hash id ids name path type uri url var version ";

bool IsAmong(std::string_view list, std::string_view word) {
  if (word.empty()) return false;
  for (size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list[at + word.size()] == ' ') return true;
  }
  return false;
}

std::string Lower(std::string_view text) {
  std::string lower(text);
  absl::AsciiStrToLower(&lower);
  return lower;
}

// Nearly all names end here, without being split.
bool HasSuspiciousPart(std::string_view name) {
  const std::string lower = Lower(name);
  return std::ranges::any_of(
      std::array{"pass", "pw", "secret", "token", "key", "cred", "auth", "jwt"},
      [&](const char* part) { return lower.find(part) != std::string::npos; });
}

// In lower case and without digits: "hub.APIKey2" gives hub, api and key.
std::vector<std::string> WordsOf(std::string_view name) {
  std::vector<std::string> words;
  for (size_t i = 0; i < name.size(); ++i) {
    if (!absl::ascii_isalpha(name[i])) continue;
    const bool lower_follows = i + 1 < name.size() && absl::ascii_islower(name[i + 1]);
    if (i == 0 || !absl::ascii_isalpha(name[i - 1]) ||
        (absl::ascii_isupper(name[i]) && (absl::ascii_islower(name[i - 1]) || lower_follows)))
      words.emplace_back();
    words.back() += absl::ascii_tolower(name[i]);
  }
  return words;
}

// By the last two words. `alone` says that the last is a whole name, below the others' section.
Suspicion SuspicionOfEnd(std::span<const std::string> words, bool alone) {
  if (words.empty()) return Suspicion::kNone;
  const std::string& last = words.back();
  const std::string_view before = words.size() > 1 ? words[words.size() - 2] : std::string_view();
  if (std::ranges::any_of(kSecretEndings, [&](auto ending) { return last.ends_with(ending); }))
    return Suspicion::kAlways;
  if (last == "pwd") return alone ? Suspicion::kIfDistinctive : Suspicion::kAlways;
  if (last == "pass" || last == "pw") {
    if (IsAmong(kAccounts, before)) return Suspicion::kAlways;
    return alone ? Suspicion::kIfDistinctive : Suspicion::kNone;
  }
  if (last == "auth" || last == "jwt" || last == "creds") return Suspicion::kIfDistinctive;
  if (last == "key") return IsAmong(kIssuers, before) ? Suspicion::kAlways : Suspicion::kNone;
  if (last == "keys" || last == "tokens")
    return IsAmong(kIssuers, before) ? Suspicion::kIfDistinctive : Suspicion::kNone;
  if (last != "token" || IsAmong(kTokenKinds, before)) return Suspicion::kNone;
  return alone || IsAmong(kIssuers, before) ? Suspicion::kUnlessVocabulary
                                            : Suspicion::kIfDistinctive;
}

bool IsPath(std::string_view value) {
  // A key in base64 may start with a slash too, but has many capitals.
  if (value.starts_with('/'))
    return !LooksRandom(value) ||
           5 * std::ranges::count_if(value, absl::ascii_isupper) < std::ssize(value);
  return value.starts_with("~/") || value.starts_with("./") || value.starts_with("../") ||
         std::ranges::any_of(std::array{".json", ".pem", ".key", ".txt", ".yaml", ".yml"},
                             [&](const char* extension) { return value.ends_with(extension); });
}

bool IsPlaceholder(std::string_view value) {
  constexpr size_t kLongestSwitch = 5;
  const bool is_variable =
      value.starts_with('$') && std::ranges::all_of(value.substr(1), [](char c) {
        return absl::ascii_isupper(c) || c == '_';
      });
  return is_variable || value.starts_with("${") ||
         value.find_first_not_of("*?") == std::string_view::npos ||
         (value.size() <= kLongestSwitch && value.find(' ') == std::string_view::npos &&
          IsAmong(" 0 1 true false yes no on off none null ", Lower(value)));
}

// A tokenizer's word or id, or a weight.
bool IsVocabulary(std::string_view value) {
  constexpr size_t kLongestTokenId = 6;
  const bool is_fraction = value.find('.') != std::string_view::npos && ParseNumber<double>(value);
  return is_fraction || value.starts_with('<') || value.starts_with('[') ||
         std::ranges::none_of(value, absl::ascii_isalnum) ||
         !std::ranges::all_of(value, absl::ascii_isascii) ||
         (value.size() <= kLongestTokenId &&
          value.find_first_not_of("-0123456789") == std::string_view::npos);
}

}  // namespace

Suspicion SuspicionOf(std::string_view name) {
  if (!HasSuspiciousPart(name)) return Suspicion::kNone;
  const std::vector<std::string> all = WordsOf(name);
  const std::span words(all);
  const size_t own = WordsOf(name.substr(name.find_last_of("./") + 1)).size();
  const Suspicion suspicion = SuspicionOfEnd(words, own == 1);
  if (suspicion != Suspicion::kNone) {
    const bool is_switch = own > 1 && IsAmong(kSwitchVerbs, words[words.size() - own]);
    return is_switch ? Suspicion::kIfRandom : suspicion;
  }
  if (words.empty() || IsAmong(kAttributes, words.back())) return Suspicion::kNone;
  // A member of a section such as `secrets` or `api_keys`.
  const std::span section = words.first(words.size() - own);
  if (!section.empty() && section.back().ends_with('s') &&
      SuspicionOfEnd(section, /*alone=*/false) != Suspicion::kNone)
    return Suspicion::kIfDistinctive;
  for (size_t count = 1; count < words.size(); ++count) {
    if (SuspicionOfEnd(words.first(count), /*alone=*/false) != Suspicion::kNone)
      return Suspicion::kIfRandom;
  }
  return Suspicion::kNone;
}

bool IsSecretValue(Suspicion suspicion, std::string_view value) {
  if (suspicion == Suspicion::kNone || IsPlaceholder(value) || IsPath(value)) return false;
  if (suspicion == Suspicion::kAlways) return true;
  if (suspicion == Suspicion::kIfRandom) return LooksRandom(value);
  return !IsVocabulary(value) &&
         (suspicion == Suspicion::kUnlessVocabulary || IsDistinctive(value));
}

bool IsDistinctive(std::string_view value) {
  constexpr size_t kShortestMixed = 6;
  constexpr size_t kShortestPlain = 11;
  const auto is_unusual = [](char c) {
    return !absl::ascii_isalpha(c) && std::string_view(" -_./").find(c) == std::string_view::npos;
  };
  return value.size() >= kShortestPlain ||
         (value.size() >= kShortestMixed && std::ranges::any_of(value, absl::ascii_isalpha) &&
          std::ranges::any_of(value, is_unusual));
}

bool LooksRandom(std::string_view value) {
  constexpr size_t kShortestValue = 16;
  // That of a UUID's last part.
  constexpr size_t kShortestRun = 12;
  size_t run = 0;
  size_t longest_run = 0;
  for (const char c : value) {
    if (!absl::ascii_isalnum(c) && std::string_view("+/=_-.:~%").find(c) == std::string_view::npos)
      return false;
    run = absl::ascii_isalnum(c) ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
  }
  return value.size() >= kShortestValue && longest_run >= kShortestRun &&
         std::ranges::any_of(value, absl::ascii_isdigit) &&
         std::ranges::any_of(value, absl::ascii_isalpha);
}

}  // namespace trackd
