#pragma once

#include <string>

#include "base/status.h"

namespace trackd {

// Where the server's web page is. Thread-safe.
class Page {
 public:
  virtual ~Page() = default;

  // As HelloResponse.page_url.
  virtual std::string url() const = 0;

  // Does what the call OpenPage does, apart from the login, and returns url().
  virtual StatusOr<std::string> Open(int port) = 0;
};

}  // namespace trackd
