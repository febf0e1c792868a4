#pragma once

#include <string_view>

#include "storage/base/status.h"

namespace trackd {

inline constexpr std::string_view kDefaultAddress = "127.0.0.1:7878";

// Accepts HOST:PORT, [IPV6]:PORT and unix:PATH. `what` names the setting in the error.
Status CheckAddress(std::string_view what, std::string_view address);

}  // namespace trackd
