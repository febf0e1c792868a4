#pragma once

#include <memory>
#include <string>

#include "server/core/store.h"

namespace trackd {

// Serves the API, health and reflection until it is destroyed. Calls in progress then get a few
// seconds to finish.
class RpcServer {
 public:
  // `address` is HOST:PORT, where port 0 picks a free one, or unix:PATH. `store` must outlive the
  // result.
  static StatusOr<std::unique_ptr<RpcServer>> Start(Store& store, const std::string& address);
  virtual ~RpcServer() = default;

  // With the port that was picked.
  virtual std::string address() const = 0;

  // The time since a call last began.
  virtual Seconds IdleTime() const = 0;
};

}  // namespace trackd
