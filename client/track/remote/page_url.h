#pragma once

#include <string>
#include <string_view>

#include "client/common/settings.h"

namespace trackd {

// Returns the address at which this machine reaches a server's web page, given the `page_url` that
// the server sent. Empty if there is no page, or if the server sent something other than a plain
// web address.
std::string ReachablePageUrl(std::string_view page_url, const Destination& destination);

}  // namespace trackd
