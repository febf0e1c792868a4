// The language in which experiments are chosen and sorted. docs/reference/filters.md describes it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/status.h"

namespace trackd {

// Null, a boolean, a number or text. A long double holds every int64 and every double.
using FilterValue = std::variant<std::monostate, bool, long double, std::string>;

// Such as {"params", "optimizer", "lr"}.
using FieldPath = std::vector<std::string>;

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

  FieldPath field;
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

// The size limit for all the filters of one search together.
inline constexpr size_t kMaxFilterBytes = 64 << 10;

// Dates like "2d" count back from `now`. InvalidArgument says where the mistake is.
StatusOr<Filter> ParseFilter(std::string_view text, double now);

// An experiment must match all of them.
StatusOr<Filter> ParseFilters(const std::vector<std::string>& texts, double now);

StatusOr<FieldPath> ParseField(std::string_view text);

struct SortKey {
  FieldPath field;
  bool descending = false;
};

// "field", "field asc" or "field desc"; also "-field", and Keepsake's "field-desc".
StatusOr<SortKey> ParseSortKey(std::string_view text);

// The value of a param. A list or an object becomes its JSON without spaces.
FilterValue FromJson(const nlohmann::json& json);

}  // namespace trackd
