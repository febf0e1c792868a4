#pragma once

#include <string>

#include "base/status.h"
#include "trackd/v1/browsing.pb.h"

namespace trackd {

// Where the server's web page is. Thread-safe.
class Page {
 public:
  virtual ~Page() = default;

  // As HelloResponse.page_url.
  virtual std::string url() const = 0;

  // Does what the call OpenPage does, apart from making the secret, and returns url().
  virtual StatusOr<std::string> Open(const v1::OpenPageRequest& request) = 0;
};

}  // namespace trackd
