#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace trackd {

inline constexpr std::string_view kDefaultAddress = "127.0.0.1:7878";

// The prefix that a client puts before the address of a server that uses TLS.
inline constexpr std::string_view kTlsPrefix = "tls://";

// Whether only this machine can reach `address`, which must have passed CheckAddress. May resolve
// the host name.
bool IsLocalAddress(std::string_view address);

// Accepts HOST:PORT, [IPV6]:PORT and unix:PATH. `what` names the setting in the error.
Status CheckAddress(std::string_view what, std::string_view address);

// The name of this machine.
std::string HostName();

}  // namespace trackd
