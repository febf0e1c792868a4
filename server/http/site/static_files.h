// Serves the page's own files.
#pragma once

#include <string_view>

#include "server/http/message.h"

namespace trackd {

HttpResponse ServeAsset(std::string_view name, const HttpRequest& request);

// The document of every page. `prefix` is the path that the site is under: empty, or "/a/b".
HttpResponse ServeDocument(std::string_view prefix);

}  // namespace trackd
