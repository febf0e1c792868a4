#pragma once

#include <nanobind/nanobind.h>

#include "trackd/trackd.h"

namespace trackd {

// Adds the methods that log values that are not scalars, and the functions that go with them.
void DefineValues(nanobind::module_& module, nanobind::class_<Experiment>& experiment);

}  // namespace trackd
