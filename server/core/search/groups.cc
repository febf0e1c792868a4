#include "server/core/search/groups.h"

#include <absl/strings/str_join.h>

#include <set>

#include "base/text.h"

namespace trackd {
namespace {

constexpr int kMaxGroupFields = 16;

struct ValueText {
  std::string operator()(std::monostate /*null*/) const { return "null"; }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(const std::string& text) const { return text; }
  // A seed of 64 bits keeps all its digits.
  std::string operator()(long double number) const {
    return number == std::floor(number) && std::abs(number) < 1e20L
               ? fmt::format("{:.0f}", number)
               : fmt::format("{}", static_cast<double>(number));
  }
};

}  // namespace

StatusOr<Grouper> Grouper::Create(Transaction& tx,
                                  const google::protobuf::RepeatedPtrField<std::string>& fields) {
  if (fields.size() > kMaxGroupFields)
    return Invalid("group by {} fields at most", kMaxGroupFields);
  Grouper grouper(tx);
  for (const std::string& text : fields) {
    ASSIGN_OR_RETURN(grouper.paths_.emplace_back(), ParseField(text));
  }
  return grouper;
}

StatusOr<std::string> Grouper::LabelOf(ExperimentId experiment) {
  std::vector<std::string> parts;
  for (const FieldPath& path : paths_) {
    FieldValues values;
    RETURN_IF_ERROR(fields_->ReaderOf(path)(experiment, values));
    std::set<std::string> texts;
    for (const FilterValue& value : values) texts.insert(std::visit(ValueText(), value));
    const std::string name = absl::StrJoin(path, ".");
    const std::string value = absl::StrJoin(texts, "+");
    if (texts.empty()) {
      parts.push_back(fmt::format("(no {})", name));
    } else {
      parts.push_back(name == "group" || name == "name" ? value
                                                        : fmt::format("{}={}", name, value));
    }
  }
  return ToUtf8(absl::StrJoin(parts, ", "));
}

Status Grouper::CheckFieldsExist(std::string_view project) const {
  ASSIGN_OR_RETURN(const std::vector<std::string> unknown, fields_->DescribeUnknown(project));
  return unknown.empty() ? OkStatus() : Invalid("cannot group: {}", unknown.front());
}

}  // namespace trackd
