#include "server/core/filter_match.h"

#include <absl/strings/str_join.h>
#include <fnmatch.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "server/core/describe.h"
#include "storage/base/text.h"
#include "storage/metadata/sources.h"

namespace trackd {
namespace {

using Operator = Comparison::Operator;
using FieldPath = std::span<const std::string>;
// A field has none if it is missing, and several if, say, several hosts took part.
using Values = std::vector<FilterValue>;

std::partial_ordering Compare(const FilterValue& actual, const Comparison& wanted) {
  if (const auto* text = std::get_if<std::string>(&actual)) return *text <=> wanted.text;
  return actual.index() == wanted.value.index() ? actual <=> wanted.value
                                                : std::partial_ordering::unordered;
}

bool Holds(const FilterValue& actual, const Comparison& wanted) {
  const std::partial_ordering order = Compare(actual, wanted);
  switch (wanted.op) {
    case Operator::kEqual:
      return std::is_eq(order);
    case Operator::kNotEqual:
      return std::is_neq(order);
    case Operator::kLess:
      return std::is_lt(order);
    case Operator::kAtMost:
      return std::is_lteq(order);
    case Operator::kGreater:
      return std::is_gt(order);
    case Operator::kAtLeast:
      return std::is_gteq(order);
    case Operator::kLike: {
      const auto* text = std::get_if<std::string>(&actual);
      return text != nullptr && fnmatch(wanted.text.c_str(), text->c_str(), 0) == 0;
    }
    case Operator::kExists:
      break;
  }
  return true;
}

FilterValue ToValue(const nlohmann::json& json) {
  if (json.is_null()) return std::monostate();
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number()) return json.get<long double>();
  return json.is_string() ? json.get<std::string>() : json.dump();
}

class Matcher {
 public:
  Matcher(Transaction& tx, const db::Experiment& experiment) : tx_(tx), experiment_(experiment) {}

  StatusOr<bool> Matches(const Filter& filter) {
    if (filter.kind == Filter::Kind::kComparison) {
      ASSIGN_OR_RETURN(const Values values, LookUp(filter.comparison.field));
      return std::ranges::any_of(
          values, [&](const FilterValue& value) { return Holds(value, filter.comparison); });
    }
    const bool any = filter.kind == Filter::Kind::kAny;
    for (const Filter& operand : filter.operands) {
      ASSIGN_OR_RETURN(const bool matches, Matches(operand));
      if (filter.kind == Filter::Kind::kNot) return !matches;
      if (matches == any) return any;
    }
    return !any;
  }

 private:
  StatusOr<Values> LookUp(FieldPath field) {
    const v1::Experiment& info = experiment_.info;
    const std::string& first = field.front();
    if (field.size() == 1) {
      if (first == "id") return Values{info.id()};
      if (first == "name") return Values{info.name()};
      if (first == "project") return Values{info.project()};
      if (first == "key") return info.key().empty() ? Values() : Values{info.key()};
      if (first == "status") return Values{EnumName(v1::Status_Name(info.status()))};
      if (first == "created") return Values{static_cast<long double>(info.created_at())};
      if (first == "user") return OfWriters(&db::Writer::user);
      if (first == "host") return OfWriters(&db::Writer::host);
    } else {
      if (first == "params") return Param(field.subspan(1));
      if (first == "metrics") return Metric(field.subspan(1));
    }
    StatusOr<Values> param = Param(field);
    return param.ok() && param->empty() ? Metric(field) : param;
  }

  StatusOr<Values> OfWriters(std::string db::Writer::* member) {
    ASSIGN_OR_RETURN(const std::vector<db::Writer> writers, db::ListWriters(tx_, experiment_.id));
    Values values;
    for (const db::Writer& writer : writers) values.emplace_back(writer.*member);
    return values;
  }

  // A param's own name may have dots too.
  StatusOr<Values> Param(FieldPath field) {
    for (size_t parts = field.size(); parts > 0; --parts) {
      ASSIGN_OR_RETURN(const auto json,
                       db::FindParam(tx_, experiment_.id, absl::StrJoin(field.first(parts), ".")));
      if (!json) continue;
      const nlohmann::json root = nlohmann::json::parse(*json, nullptr, /*allow_exceptions=*/false);
      const nlohmann::json* value = &root;
      for (const std::string& member : field.subspan(parts)) {
        value = value != nullptr && value->contains(member) ? &value->at(member) : nullptr;
      }
      if (value != nullptr) return Values{ToValue(*value)};
    }
    return Values();
  }

  StatusOr<Values> Metric(FieldPath field) {
    if (!series_) {
      ASSIGN_OR_RETURN(series_, SummarizeSeries(tx_, experiment_.id));
    }
    Values values = Summaries(absl::StrJoin(field, "."), "last");
    if (values.empty() && field.size() > 1) {
      values = Summaries(absl::StrJoin(field.first(field.size() - 1), "."), field.back());
    }
    return values;
  }

  // `name` is "mode/tag", or else a tag in any mode. Each is taken over all ranks if it has a
  // reduction, else from the lowest: the first that is listed.
  Values Summaries(const std::string& name, std::string_view which) const {
    std::map<std::string_view, FilterValue> by_mode;
    for (const v1::SeriesSummary& series : *series_) {
      const bool exact = name == (series.mode().empty() ? "" : series.mode() + "/") + series.tag();
      if ((!exact && name != series.tag()) || series.count() == 0) continue;
      const std::map<std::string_view, long double> numbers = {
          {"last", series.last()}, {"min", series.min()}, {"max", series.max()}};
      if (!numbers.contains(which)) return {};
      if (exact) return {numbers.at(which)};
      by_mode.emplace(series.mode(), numbers.at(which));
    }
    Values values;
    for (const auto& [mode, value] : by_mode) values.push_back(value);
    return values;
  }

  Transaction& tx_;
  const db::Experiment& experiment_;
  std::optional<std::vector<v1::SeriesSummary>> series_;
};

}  // namespace

StatusOr<bool> MatchesAll(Transaction& tx, const db::Experiment& experiment,
                          std::span<const Filter> filters) {
  Matcher matcher(tx, experiment);
  for (const Filter& filter : filters) {
    ASSIGN_OR_RETURN(const bool matches, matcher.Matches(filter));
    if (!matches) return false;
  }
  return true;
}

}  // namespace trackd
