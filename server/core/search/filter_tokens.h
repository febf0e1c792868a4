#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace trackd {

struct FilterToken {
  enum class Kind : uint8_t { kWord, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  // Without quotes.
  std::string text;
  // A word, cut at the dots that are not in quotes.
  std::vector<std::string> parts;
  bool quoted = false;
  size_t offset = 0;
};

// The last token is kEnd.
StatusOr<std::vector<FilterToken>> SplitFilter(std::string_view filter);

// An error that points at `offset`.
Status FilterMistake(std::string_view filter, size_t offset, std::string_view expected);

}  // namespace trackd
