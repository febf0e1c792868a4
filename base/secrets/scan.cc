#include "base/secrets/scan.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "base/secrets/names.h"
#include "base/token.h"

namespace trackd {
namespace {

constexpr size_t kNone = std::string_view::npos;

// A prefix, and then a body of letters, digits and `marks`.
struct TokenForm {
  std::string_view prefix;
  size_t shortest;
  std::string_view marks;
  // Ordinary names have the prefix too.
  bool must_look_random = false;
  size_t longest = kLongestSecret;
};

constexpr std::string_view kKeyMarks = "+/=\r\n\\";

constexpr auto kTokenForms = std::to_array<TokenForm>({
    {kTokenPrefix, kTokenDigits / 2},
    {"hf_", 30},  // Hugging Face
    {"api_org_", 30},
    {"ghp_", 30},  // GitHub
    {"gho_", 30},
    {"ghu_", 30},
    {"ghs_", 30},
    {"ghr_", 30},
    {"github_pat_", 30, "_"},
    {"glpat-", 20, "_-"},  // GitLab
    {"sk-ant-", 30, "_-"},
    {"sk-proj-", 30, "_-"},
    {"sk-", 20, "_-", true},  // OpenAI, and many after it
    {"sk_live_", 20},         // Stripe
    {"gsk_", 40},             // Groq
    {"r8_", 35},              // Replicate
    {"xai-", 40, "", true},
    {"nvapi-", 40, "_-"},
    {"wandb_v1_", 30, "_"},
    {"dapi", 32, "-", true},  // Databricks
    {"xoxb-", 20, "-"},       // Slack
    {"xoxp-", 20, "-"},
    {"xapp-", 20, "-", true},
    {"hooks.slack.com/services/", 20, "/"},
    {"discord.com/api/webhooks/", 20, "/_-"},
    {"AKIA", 16, "", false, 16},  // AWS. Proteins are spelt like this too, but are longer.
    {"ASIA", 16, "", true, 16},
    {"AIza", 35, "_-", false, 40},  // Google
    {"ya29.", 30, "._-"},
    {"pypi-AgE", 40, "_-"},
    {"npm_", 36},
    {"dckr_pat_", 20, "_-"},
    {"eyJ", 40, "._-=", true},  // JSON in base64: a JWT, or Neptune's token
    {"Bearer ", 16, "._-~+/=", true},
    {"PRIVATE KEY-----", 40, kKeyMarks},
});

constexpr std::array<bool, 256> kStartsAForm = [] {
  std::array<bool, 256> starts{};
  for (const TokenForm& form : kTokenForms)
    starts[static_cast<unsigned char>(form.prefix[0])] = true;
  return starts;
}();

bool IsIn(std::string_view set, char c) { return set.find(c) != kNone; }

template <typename Predicate>
size_t EndOfRun(std::string_view text, size_t begin, Predicate belongs) {
  const size_t limit = std::min(text.size(), begin + kLongestSecret);
  while (begin < limit && belongs(text[begin])) ++begin;
  return begin;
}

std::string_view BodyOf(const TokenForm& form, std::string_view rest) {
  return rest.substr(
      0, EndOfRun(rest, 0, [&](char c) { return absl::ascii_isalnum(c) || IsIn(form.marks, c); }));
}

bool Fits(const TokenForm& form, std::string_view body) {
  return body.size() >= form.shortest && body.size() <= form.longest &&
         (!form.must_look_random || LooksRandom(body));
}

bool IsNamePart(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.'; }

class Scanner {
 public:
  Scanner(std::string_view text, TextKind kind, std::span<const std::string> known)
      : text_(text), kind_(kind), known_(known), scan_{{}, text.size(), text.size()} {}

  SecretScan Scan() && {
    for (size_t at = 0; at < text_.size(); ++at) {
      const char c = text_[at];
      if (kStartsAForm[static_cast<unsigned char>(c)]) {
        if (at >= token_end_ && MayStartToken(at)) TakeToken(at);
      } else if (c == ':' && text_.substr(at).starts_with("://")) {
        TakeUserOfUrl(at);
      } else if (c == '=' || c == ':') {
        TakeAssignment(at);
      } else if (c == '-' && text_.substr(at).starts_with("--") &&
                 (at == 0 || !IsNamePart(text_[at - 1]))) {
        TakeOption(at);
      }
    }
    for (const std::string& value : known_) {
      if (IsDistinctive(value)) TakeKnown(value);
    }
    return std::move(scan_);
  }

 private:
  // The verdict on the bytes from `body` on depends on what follows the text.
  void LeaveOpen(size_t context, size_t body) {
    scan_.context = std::min(scan_.context, context);
    scan_.undecided = std::min(scan_.undecided, body);
  }

  // At the start of a word, which may follow an escape such as \n, or a colour code.
  bool MayStartToken(size_t at) const {
    if (at == 0 || !absl::ascii_isalnum(text_[at - 1])) return true;
    if (at > 1 &&
        (text_[at - 2] == '\\' || (text_[at - 1] == 'm' && absl::ascii_isdigit(text_[at - 2]))))
      return true;
    return text_.substr(at).starts_with(kTokenPrefix);
  }

  void TakeToken(size_t at) {
    const std::string_view rest = text_.substr(at);
    for (const TokenForm& form : kTokenForms) {
      if (form.prefix[0] != rest[0] || !rest.starts_with(form.prefix)) continue;
      const size_t begin = at + form.prefix.size();
      const std::string_view body = BodyOf(form, text_.substr(begin));
      if (begin + body.size() == text_.size()) LeaveOpen(at, begin);
      if (!Fits(form, body)) continue;
      token_end_ = begin + body.size();
      scan_.places.push_back({begin, token_end_});
      return;
    }
  }

  // `at` is that of "://".
  void TakeUserOfUrl(size_t at) {
    const size_t begin = at + 3;
    size_t end = begin;
    while (end < std::min(text_.size(), begin + kLongestSecret) &&
           !absl::ascii_isspace(text_[end]) && !IsIn("\"'<>", text_[end]) &&
           !text_.substr(end).starts_with("://"))
      ++end;
    const std::string_view url = text_.substr(begin, end - begin);
    std::string_view authority = url.substr(0, url.find_first_of("/?#"));
    const size_t colon = authority.starts_with('[') ? kNone : authority.find(':');
    const size_t last_mark = authority.find_last_of(":@");
    if (colon != kNone && url[last_mark] == ':' && !StartsWithPort(url.substr(last_mark + 1))) {
      // People leave the slashes of a password as they are.
      authority = url.substr(0, url.find_first_of("/?#", url.find('@', last_mark)));
    }
    if (end == text_.size() && authority.size() == url.size()) LeaveOpen(at, begin);
    const size_t host = authority.rfind('@');
    if (host == kNone || url.substr(host).starts_with("@sha256:")) return;
    if (colon < host && colon + 1 < host && !url.substr(colon + 1).starts_with("${"))
      scan_.places.push_back({begin + colon + 1, begin + host});
    // A token may stand in the user's place.
    const std::string_view user = authority.substr(0, std::min(colon, host));
    if (LooksRandom(user) && std::ranges::all_of(user, absl::ascii_isalnum))
      scan_.places.push_back({begin, begin + user.size()});
  }

  static bool StartsWithPort(std::string_view text) {
    const size_t digits = EndOfRun(text, 0, absl::ascii_isdigit);
    return digits > 0 && (digits == text.size() || IsIn("/?,", text[digits]));
  }

  // name=value, name: value or "name": "value". `at` is that of the sign.
  void TakeAssignment(size_t at) {
    constexpr size_t kLongestName = 100;
    size_t end = at;
    if (end > 0 && text_[end - 1] == ' ') --end;
    const bool is_quoted = end > 0 && IsIn("\"'", text_[end - 1]);
    if (is_quoted) --end;
    size_t begin = end;
    while (begin > 0 && end - begin < kLongestName && IsNamePart(text_[begin - 1])) --begin;
    const std::string_view name = text_.substr(begin, end - begin);
    const bool in_query = text_[at] == '=' && begin > 0 && IsIn("?&", text_[begin - 1]);
    const Suspicion suspicion =
        in_query && IsSignature(name) ? Suspicion::kIfDistinctive : SuspicionOf(name);
    if (suspicion == Suspicion::kNone) return;
    // Even a param may be a sentence with a colon in it.
    const bool is_data = text_[at] == '=' || is_quoted || FollowsBraceOrComma(begin);
    const bool has_gap = text_[at] == ':' || end != at;
    TakeValue(begin, has_gap ? EndOfRun(text_, at + 1, absl::ascii_isblank) : at + 1, suspicion,
              in_query || (kind_ == TextKind::kOptions && is_data));
  }

  static bool IsSignature(std::string_view name) {
    return name == "sig" || name.ends_with("ignature");
  }

  bool FollowsBraceOrComma(size_t at) const {
    if (at > 0 && text_[at - 1] == ' ') --at;
    return at > 0 && IsIn("{,", text_[at - 1]);
  }

  // --name value
  void TakeOption(size_t at) {
    const size_t end = EndOfRun(text_, at, IsNamePart);
    const size_t value = EndOfRun(text_, end, absl::ascii_isblank);
    if (value == end || text_.substr(value).starts_with('-')) return;
    const Suspicion suspicion = SuspicionOf(text_.substr(at, end - at));
    if (suspicion != Suspicion::kNone) TakeValue(at, value, suspicion, kind_ == TextKind::kOptions);
  }

  void TakeValue(size_t name, size_t begin, Suspicion suspicion, bool trusts_name) {
    if (begin < value_end_) return;
    const char quote = begin < text_.size() && IsIn("\"'", text_[begin]) ? text_[begin++] : '\0';
    const size_t end = EndOfRun(text_, begin, [&](char c) {
      if (quote != '\0') return c != quote && c != '\n';
      return !absl::ascii_isspace(c) && !IsIn("\"'&;,)}\\\033", c);
    });
    if (end == text_.size()) LeaveOpen(name, begin);
    const std::string_view value = text_.substr(begin, end - begin);
    if (quote == '\0' && value.starts_with('{')) return;  // Its members have names of their own.
    if (!IsSecretValue(suspicion, value) ||
        (!trusts_name && !LooksRandom(value) && std::ranges::count(known_, value) == 0))
      return;
    value_end_ = end;
    scan_.places.push_back({begin + TokenPrefixSize(value), end});
  }

  void TakeKnown(std::string_view value) {
    for (size_t at = text_.find(value); at != kNone; at = text_.find(value, at + value.size()))
      scan_.places.push_back({at, at + value.size()});
    const size_t first = text_.size() - std::min(text_.size(), value.size() - 1);
    for (size_t at = text_.find(value[0], first); at != kNone; at = text_.find(value[0], at + 1)) {
      if (value.starts_with(text_.substr(at))) return LeaveOpen(at, at);
    }
  }

  const std::string_view text_;
  const TextKind kind_;
  const std::span<const std::string> known_;
  SecretScan scan_;
  // Of the last of each that was found. What starts inside one needs no look.
  size_t token_end_ = 0;
  size_t value_end_ = 0;
};

}  // namespace

SecretScan ScanForSecrets(std::string_view text, TextKind kind,
                          std::span<const std::string> known) {
  return Scanner(text, kind, known).Scan();
}

size_t TokenPrefixSize(std::string_view value) {
  for (const TokenForm& form : kTokenForms) {
    if (!value.starts_with(form.prefix)) continue;
    const std::string_view rest = value.substr(form.prefix.size());
    if (BodyOf(form, rest) == rest && Fits(form, rest)) return form.prefix.size();
  }
  return 0;
}

}  // namespace trackd
