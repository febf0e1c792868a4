#include "base/secrets/blanking.h"

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace trackd {
namespace {

constexpr size_t kNone = std::string_view::npos;

// Enough for a name or a prefix that the next piece completes.
constexpr size_t kContextBytes = 128;

bool IsOptionName(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_.+~@/").find(c) != kNone;
  });
}

// Where the JSON text that starts with the quote at `at` ends.
size_t EndOfJsonText(std::string_view json, size_t at) {
  for (++at; at < json.size(); ++at) {
    if (json[at] == '"') return at + 1;
    if (json[at] == '\\') ++at;
  }
  return json.size();
}

std::string DecodeJsonText(std::string_view quoted) {
  if (quoted.find('\\') != kNone) {
    const auto parsed = nlohmann::json::parse(quoted, nullptr, /*allow_exceptions=*/false);
    if (parsed.is_string()) return parsed.get<std::string>();
  }
  return std::string(quoted.substr(1, std::max<size_t>(quoted.size(), 2) - 2));
}

std::string EncodeJsonText(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// An object or a list that is being read.
struct Container {
  bool is_object = false;
  // Of the member that is being read; in a list, that of the list.
  std::string key;
  Suspicion suspicion = Suspicion::kNone;
  Suspicion pending = Suspicion::kNone;
};

}  // namespace

std::string Blanker::Text(std::string text, TextKind kind) {
  const SecretScan scan = ScanForSecrets(text, kind, known_);
  for (const auto& [begin, end] : scan.places) found_.push_back(text.substr(begin, end - begin));
  for (const auto& [begin, end] : scan.places) text.replace(begin, end - begin, end - begin, '*');
  return text;
}

std::string Blanker::Value(Suspicion suspicion, std::string text) {
  // Its parts may turn up alone: a URL's password, or the token after "Bearer".
  std::string blanked = Text(text, TextKind::kOptions);
  if (!IsSecretValue(suspicion, text)) return blanked;
  const size_t prefix = TokenPrefixSize(text);
  found_.push_back(text.substr(prefix));
  return text.replace(prefix, kNone, text.size() - prefix, '*');
}

std::string Blanker::Word(std::string word, Suspicion& pending) {
  const size_t sign = word.find('=');
  const std::string_view name = std::string_view(word).substr(0, sign);
  const bool is_option = word.starts_with("--") || (word.starts_with('-') && !LooksRandom(word));
  if (is_option && sign == kNone && IsOptionName(name)) {
    pending = SuspicionOf(name);
    return word;
  }
  if (is_option) pending = Suspicion::kNone;
  // An option may take several values, but what follows the first may as well be an operand.
  const Suspicion suspicion = std::exchange(pending, std::min(pending, Suspicion::kIfRandom));
  if (IsSecretValue(suspicion, word) || sign == kNone || !IsOptionName(name))
    return Value(suspicion, std::move(word));
  const std::string value = word.substr(sign + 1);
  // The scan takes apart what has quotes or braces, or is a line for a shell.
  const bool is_line = value.find('=', value.find(' ')) != kNone || value.find(" --") != kNone;
  if (value.find_first_of("\"'{") == 0 || (!is_option && is_line))
    return Text(std::move(word), TextKind::kOptions);
  return Text(word.substr(0, sign + 1) + Value(SuspicionOf(name), value), TextKind::kProse);
}

std::vector<std::string> Blanker::Command(std::vector<std::string> words) {
  Suspicion pending = Suspicion::kNone;
  for (std::string& word : words) word = Word(std::move(word), pending);
  return words;
}

// Not through a parser and back, which would change how numbers are written.
std::string Blanker::Json(std::string_view name, std::string_view json) {
  std::string out;
  std::vector<Container> open = {{.key = std::string(name), .suspicion = SuspicionOf(name)}};
  bool expects_key = false;
  for (size_t at = 0, end = 0; at < json.size(); at = end) {
    const char c = json[at];
    end = at + 1;
    std::optional<std::string> blanked;
    if (c == '"') {
      end = EndOfJsonText(json, at);
      const std::string text = DecodeJsonText(json.substr(at, end - at));
      Container& inner = open.back();
      if (std::exchange(expects_key, false)) {
        inner.key = text;
        inner.suspicion = SuspicionOf(open[open.size() - 2].key + "." + text);
        blanked = Prose(text);
      } else if (inner.is_object || IsSecretValue(inner.suspicion, text)) {
        blanked = Value(inner.suspicion, text);
      } else {
        blanked = Word(text, inner.pending);
      }
      if (blanked == text) blanked.reset();
    } else if (c == '-' || absl::ascii_isdigit(c)) {
      end = std::min(json.find_first_not_of("0123456789+-.eE", at), json.size());
      const std::string_view number = json.substr(at, end - at);
      if (IsSecretValue(open.back().suspicion, number))
        blanked = Value(open.back().suspicion, std::string(number));
      open.back().pending = Suspicion::kNone;
    } else if (c == '{' || c == '[') {
      expects_key = c == '{';
      open.push_back(
          {expects_key, open.back().key.substr(0, kContextBytes), open.back().suspicion});
    } else if ((c == '}' || c == ']') && open.size() > 1) {
      open.pop_back();
      expects_key = false;
    } else if (c == ',') {
      expects_key = open.back().is_object;
    }
    blanked ? out.append(EncodeJsonText(*blanked)) : out.append(json.substr(at, end - at));
  }
  return out;
}

std::string StreamBlanker::Pass(std::string_view piece, std::span<const std::string> known) {
  text_ += piece;
  const SecretScan scan = ScanForSecrets(text_, TextKind::kProse, known);
  std::string decided = Release(scan, std::max(scan.undecided, returned_));
  // Only what the scan has left open goes on across lines.
  const size_t recent = text_.size() - std::min(text_.size(), kContextBytes);
  const size_t line = recent + std::string_view(text_).substr(recent).rfind('\n') + 1;
  size_t dropped = std::min({line, scan.context, returned_});
  for (const SecretScan::Place& place : scan.places) {
    if (place.end > returned_) dropped = std::min(dropped, place.begin);
  }
  text_.erase(0, dropped);
  returned_ -= dropped;
  return decided;
}

std::string StreamBlanker::Flush(std::span<const std::string> known) {
  return Release(ScanForSecrets(text_, TextKind::kProse, known), text_.size());
}

std::string StreamBlanker::Release(const SecretScan& scan, size_t end) {
  const size_t begin = std::exchange(returned_, end);
  std::string released = text_.substr(begin, end - begin);
  for (const SecretScan::Place& place : scan.places) {
    for (size_t i = std::max(place.begin, begin); i < std::min(place.end, end); ++i)
      released[i - begin] = '*';
  }
  return released;
}

}  // namespace trackd
