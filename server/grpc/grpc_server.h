#pragma once

#include <memory>
#include <string>

#include "server/core/store/store.h"
#include "server/api/call_record.h"
#include "server/tls/tls_files.h"

namespace trackd {

// Serves the API, health and reflection until it is destroyed. Calls in progress then get a few
// seconds to finish.
class RpcServer {
 public:
  struct Options {
    // HOST:PORT, where port 0 picks a free one, or unix:PATH.
    std::string address;
    // Null for none.
    const TlsFiles* tls = nullptr;
    // May be empty.
    CallObserver observer;
  };

  // `store` and the TLS files must outlive the result.
  static StatusOr<std::unique_ptr<RpcServer>> Start(Store& store, const Options& options);
  virtual ~RpcServer() = default;

  // With the port that was picked.
  virtual std::string address() const = 0;

  // The time since a call last began.
  virtual Seconds IdleTime() const = 0;
};

}  // namespace trackd
