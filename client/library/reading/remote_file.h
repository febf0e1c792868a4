#pragma once

#include <istream>
#include <memory>

#include "client/library/helper/socket.h"
#include "client/library/helper/link.h"

namespace trackd {

// A seekable stream of `size` bytes. `read` is a helper's request that takes an offset and a size.
// A read that fails throws Error.
std::unique_ptr<std::istream> OpenRemoteFile(std::shared_ptr<HelperLink> helper, HelperRequest read,
                                             int64_t size);

}  // namespace trackd
