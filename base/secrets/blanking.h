// Replaces each byte of a secret with a star. names.h and scan.h define what a secret is. Results
// depend only on the arguments and on `known`, which must outlive the Blanker.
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
  // `known` holds values that were found to be secrets elsewhere.
  explicit Blanker(std::span<const std::string> known = {}) : known_(known) {}

  // Blanks free text, such as notes, a message, a logged text or a URL.
  std::string Prose(std::string text) { return Text(std::move(text), TextKind::kProse); }
  // Blanks the value of a param or an environment variable.
  std::string Value(std::string_view name, std::string text) {
    return Value(SuspicionOf(name), std::move(text));
  }
  // Blanks a command line. Recognises `--name value`, `--name=value` and `a.b=value`.
  std::vector<std::string> Command(std::vector<std::string> words);
  // Blanks secrets at any depth, and leaves all other bytes unchanged. A secret number becomes a
  // string. `json` need not be valid.
  std::string Json(std::string_view name, std::string_view json);

  // The secrets that were blanked so far.
  const std::vector<std::string>& found() const { return found_; }

 private:
  std::string Text(std::string text, TextKind kind);
  std::string Value(Suspicion suspicion, std::string text);
  // Blanks one word of a command or one item of a list. `pending` is the suspicion that a preceding
  // option has put on this word.
  std::string Word(std::string word, Suspicion& pending);

  std::span<const std::string> known_;
  std::vector<std::string> found_;
};

// Blanks free text that arrives in pieces, even if a secret is split between them. It holds back
// the end of a piece only while that could be the start of a secret.
class StreamBlanker {
 public:
  // Adds `piece`, and returns the blanked text that is safe to output now.
  std::string Pass(std::string_view piece, std::span<const std::string> known);
  // Returns what was held back.
  std::string Flush(std::span<const std::string> known);

 private:
  std::string Release(const SecretScan& scan, size_t end);

  // The unblanked input: the end of what was already returned, followed by what is held back.
  std::string text_;
  size_t returned_ = 0;
};

}  // namespace trackd
