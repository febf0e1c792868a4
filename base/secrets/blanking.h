// Puts stars in place of secrets, one for each byte. names.h and scan.h say what a secret is.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/secrets/names.h"
#include "base/secrets/scan.h"

namespace trackd {

// Its results depend only on their arguments and on `known`, which must outlive it.
class Blanker {
 public:
  // `known` has values that have proved secret elsewhere.
  explicit Blanker(std::span<const std::string> known = {}) : known_(known) {}

  // Notes, a message, a logged text or a URL.
  std::string Prose(std::string text) { return Text(std::move(text), TextKind::kProse); }
  // The text of a param or a variable.
  std::string Value(std::string_view name, std::string text) {
    return Value(SuspicionOf(name), std::move(text));
  }
  // Knows `--name value`, `--name=value` and `a.b=value`.
  std::vector<std::string> Command(std::vector<std::string> words);
  // At any depth. All else stays byte for byte, and a secret number becomes a text. Need not be
  // valid JSON.
  std::string Json(std::string_view name, std::string_view json);

  // What it has blanked so far.
  const std::vector<std::string>& found() const { return found_; }

 private:
  std::string Text(std::string text, TextKind kind);
  std::string Value(Suspicion suspicion, std::string text);
  // One of a command's words or a list's items. `pending` is what an option before it has left.
  std::string Word(std::string word, Suspicion& pending);

  std::span<const std::string> known_;
  std::vector<std::string> found_;
};

// Blanks prose that comes in pieces, however they are cut. It holds back the end of a piece only
// while that may be the start of a secret.
class StreamBlanker {
 public:
  // Returns what is decided now.
  std::string Pass(std::string_view piece, std::span<const std::string> known);
  // Returns what was held back.
  std::string Flush(std::span<const std::string> known);

 private:
  std::string Release(const SecretScan& scan, size_t end);

  // As it came: some of what was returned, then what is held back.
  std::string text_;
  size_t returned_ = 0;
};

}  // namespace trackd
