#pragma once

#include <cstdint>

namespace trackd {

// Rises in each child that is forked after the first call. Far cheaper than asking for the pid.
uint64_t ForkCount();

}  // namespace trackd
