#include "trackd/param.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "base/text.h"
#include "trackd/param.h"

namespace trackd {

Param::Param(double number) {
  if (!std::isfinite(number)) {
    const char* const infinity = number > 0 ? R"("Infinity")" : R"("-Infinity")";
    json_ = std::isnan(number) ? R"("NaN")" : infinity;
    return;
  }
  json_ = fmt::format("{}", number);
  if (json_.find_first_of(".e") == std::string::npos) json_ += ".0";
}

Param::Param(std::string_view text) {
  const bool plain = std::ranges::all_of(
      text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
  json_ = plain ? fmt::format("\"{}\"", text) : nlohmann::json(ToUtf8(text)).dump();
}

Param Param::List(const std::vector<Param>& items) {
  std::string json = "[";
  for (const Param& item : items) json.append(json.size() > 1 ? "," : "").append(item.json_);
  return FromJson(std::move(json) + "]");
}

Param Param::Object(const std::map<std::string, Param>& members) {
  std::string json = "{";
  for (const auto& [name, value] : members)
    json.append(json.size() > 1 ? "," : "")
        .append(Param(name).json_)
        .append(":")
        .append(value.json_);
  return FromJson(std::move(json) + "}");
}

Param Param::FromJson(std::string json) {
  Param param;
  param.json_ = std::move(json);
  return param;
}

}  // namespace trackd
