#include "server/core/search/filter_tokens.h"

#include "base/text.h"

namespace trackd {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kPunctuation = "(),[]";
constexpr std::string_view kOperatorMarks = "=!<>~";

bool IsIn(std::string_view set, char c) { return set.find(c) != std::string_view::npos; }

// Reads the word at `at`, and moves that past it.
Status ReadWord(std::string_view filter, size_t& at, FilterToken& token) {
  token.parts.emplace_back();
  char quote = 0;
  for (; at < filter.size(); ++at) {
    char c = filter[at];
    if (quote == 0 && (IsIn(kSpaces, c) || IsIn(kPunctuation, c) || IsIn(kOperatorMarks, c))) break;
    if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
      token.quoted = true;
      continue;
    }
    if (quote != 0 && c == '\\' && at + 1 < filter.size()) c = filter[++at];
    token.text += c;
    if (quote == 0 && c == '.') {
      token.parts.emplace_back();
    } else {
      token.parts.back() += c;
    }
  }
  return quote == 0 ? OkStatus() : FilterMistake(filter, at, "a closing quote");
}

}  // namespace

StatusOr<std::vector<FilterToken>> SplitFilter(std::string_view filter) {
  std::vector<FilterToken> tokens;
  for (size_t at = 0; (at = filter.find_first_not_of(kSpaces, at)) != std::string_view::npos;) {
    FilterToken& token =
        tokens.emplace_back(FilterToken{.kind = FilterToken::Kind::kSymbol, .offset = at});
    if (IsIn(kPunctuation, filter[at])) {
      token.text = filter[at++];
    } else if (IsIn(kOperatorMarks, filter[at])) {
      while (at < filter.size() && IsIn(kOperatorMarks, filter[at])) token.text += filter[at++];
    } else {
      token.kind = FilterToken::Kind::kWord;
      RETURN_IF_ERROR(ReadWord(filter, at, token));
    }
  }
  tokens.push_back({.offset = filter.size()});
  return tokens;
}

Status FilterMistake(std::string_view filter, size_t offset, std::string_view expected) {
  constexpr size_t kShownAround = 60;
  const std::string before =
      Printable(filter.substr(0, offset).substr(offset - std::min(offset, kShownAround)));
  return Invalid("the filter needs {} {}\n  {}{}\n  {}^", expected,
                 offset == filter.size() ? "at its end" : "here", before,
                 Printable(Utf8Prefix(filter.substr(offset), kShownAround)),
                 std::string(DisplayWidth(before), ' '));
}

}  // namespace trackd
