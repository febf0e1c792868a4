#include "server/cli/config_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <optional>

#include "base/suggest.h"
#include "base/text.h"

namespace trackd {
namespace {

std::optional<std::string> TextOf(const toml::node& node) {
  if (node.is_string()) return node.value<std::string>();
  if (node.is_boolean()) return fmt::format("{}", node.value_or(false));
  if (node.is_number()) return fmt::format("{}", node.value_or(0.0));
  return std::nullopt;
}

}  // namespace

StatusOr<ConfigValues> ReadServerConfig(const Path& file, const std::set<std::string>& known) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(file));
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed)
    return Invalid(R"({}, line {}: {}; text needs quotes, as in listen = "0.0.0.0:7878")",
                   file.native(), parsed.error().source().begin.line, parsed.error().description());

  ConfigValues values;
  for (const auto& [key, node] : parsed.table()) {
    const std::string place = fmt::format("{}, line {}", file.native(), key.source().begin.line);
    if (node.is_table())
      return Invalid("{}: remove the heading [{}]; settings go at the top", place, key.str());
    std::string name(key.str());
    std::ranges::replace(name, '_', '-');
    if (!known.contains(name)) {
      Suggester suggester(name);
      for (const std::string& candidate : known) suggester.Consider(candidate);
      return Invalid("{}: {} is not a setting{}", place, Quoted(key.str()), suggester.Question());
    }
    const toml::array* list = node.as_array();
    for (size_t i = 0; i < (list != nullptr ? list->size() : 1); ++i) {
      const std::optional<std::string> value = TextOf(list != nullptr ? (*list)[i] : node);
      if (!value)
        return Invalid("{}: the value of {} must be text, a number, true or false", place, name);
      values[name].push_back(*value);
    }
  }
  return values;
}

}  // namespace trackd
