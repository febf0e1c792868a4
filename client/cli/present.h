// How experiments and their parts look, as text and as JSON. JSON is put together from Params,
// which keep a user's values exactly as they were given.
#pragma once

#include <map>
#include <string>

#include "trackd/param.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

using JsonFields = std::map<std::string, Param>;

void PrintJson(const Param& value);

// "running", "finished" and so on.
std::string StatusName(v1::Status status);
std::string ReductionName(v1::Reduction reduction);

// With 6 significant digits.
std::string NumberText(double value);

// Each value as JSON, by name.
JsonFields ParamsOf(const v1::Experiment& experiment);

JsonFields ExperimentFields(const v1::Experiment& experiment);

}  // namespace trackd
