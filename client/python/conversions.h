// The forms in which Python passes values to the binding.
#pragma once

#include <nanobind/nanobind.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trackd/client.h"

namespace trackd {

using JsonByName = std::map<std::string, std::string>;
using Names = std::vector<std::string>;

// Paths travel as bytes, because they need not be UTF-8.
inline std::string ToString(const nanobind::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nanobind::bytes ToBytes(std::string_view text) {
  return nanobind::bytes(text.data(), text.size());
}

inline Params ToParams(const JsonByName& encoded) {
  Params params;
  for (const auto& [name, json] : encoded) params[name] = Param::FromJson(json);
  return params;
}

inline std::optional<PrimaryMetric> ToPrimaryMetric(const std::optional<std::string>& name,
                                                    bool maximize) {
  if (!name) return std::nullopt;
  return PrimaryMetric{*name, maximize ? Goal::kMaximize : Goal::kMinimize};
}

}  // namespace trackd
