#include "client/cli/present.h"

#include <fmt/core.h>

#include "storage/base/text.h"

namespace trackd {

void PrintJson(const Param& value) { fmt::print("{}\n", value.json()); }

std::string StatusName(v1::Status status) { return EnumName(v1::Status_Name(status)); }

std::string ReductionName(v1::Reduction reduction) {
  return EnumName(v1::Reduction_Name(reduction));
}

std::string NumberText(double value) { return fmt::format("{:.6g}", value); }

JsonFields ParamsOf(const v1::Experiment& experiment) {
  JsonFields params;
  for (const auto& [name, json] : experiment.params()) params[name] = Param::FromJson(json);
  return params;
}

JsonFields ExperimentFields(const v1::Experiment& experiment) {
  return {{"id", experiment.id()},
          {"project", experiment.project()},
          {"name", experiment.name()},
          {"key", experiment.key().empty() ? Param() : experiment.key()},
          {"status", StatusName(experiment.status())},
          {"created_at", experiment.created_at()},
          {"folder", experiment.folder()},
          {"params", Param::Object(ParamsOf(experiment))}};
}

}  // namespace trackd
