#pragma once

#include <cstdint>

namespace trackd {

// Returns a number that rises in each child forked after the first call. It is a much cheaper way
// to detect a fork than asking for the pid.
uint64_t ForkCount();

}  // namespace trackd
