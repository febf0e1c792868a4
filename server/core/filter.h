// The language in which experiments are chosen. docs/commands.md describes it.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "storage/base/status.h"

namespace trackd {

// Null, a boolean, a number or text. A long double holds every int64 and every double.
using FilterValue = std::variant<std::monostate, bool, long double, std::string>;

struct Comparison {
  enum class Operator : uint8_t {
    kEqual,
    kNotEqual,
    kLess,
    kAtMost,
    kGreater,
    kAtLeast,
    kLike,
    kExists
  };

  // Such as {"params", "optimizer", "lr"}.
  std::vector<std::string> field;
  Operator op = Operator::kExists;
  FilterValue value;
  // The value as it was typed, for comparing with text: name=007 is not name=7.
  std::string text;
};

struct Filter {
  enum class Kind : uint8_t { kComparison, kNot, kAll, kAny };

  Kind kind = Kind::kComparison;
  Comparison comparison;
  std::vector<Filter> operands;
};

// Dates like "2d" count back from `now`. InvalidArgument says where the mistake is.
StatusOr<Filter> ParseFilter(std::string_view text, double now);

}  // namespace trackd
