#include "trackd/param.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "storage/base/text.h"

namespace trackd {

Param::Param(double number) {
  const char* const infinity = number > 0 ? "Infinity" : "-Infinity";
  const nlohmann::json name = std::isnan(number) ? "NaN" : infinity;
  json_ = (std::isfinite(number) ? nlohmann::json(number) : name).dump();
}

Param::Param(std::string_view text) : json_(nlohmann::json(ToUtf8(text)).dump()) {}

Param Param::List(const std::vector<Param>& items) {
  std::string json;
  for (const Param& item : items) json += (json.empty() ? "" : ",") + item.json_;
  return FromJson("[" + json + "]");
}

Param Param::Object(const std::map<std::string, Param>& members) {
  std::string json;
  for (const auto& [name, value] : members) {
    json += (json.empty() ? "" : ",") + Param(name).json_ + ":" + value.json_;
  }
  return FromJson("{" + json + "}");
}

Param Param::FromJson(std::string json) {
  Param param;
  param.json_ = std::move(json);
  return param;
}

}  // namespace trackd
