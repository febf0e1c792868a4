#pragma once

#include <nanobind/nanobind.h>

namespace trackd {

// Adds `connect`, and the classes of trackd/client.h.
void DefineReading(nanobind::module_& module);

}  // namespace trackd
