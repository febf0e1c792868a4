#pragma once

#include <memory>
#include <string>

#include "server/api/api.h"
#include "server/tls/tls_files.h"

namespace trackd {

// Serves the API, health checks and reflection over gRPC until it is destroyed. Calls in progress
// then get a few seconds to finish.
class GrpcServer {
 public:
  // `address` is HOST:PORT, where port 0 picks a free one, or unix:PATH. `tls` is null for none.
  // `api` and `tls` must outlive the result.
  static StatusOr<std::unique_ptr<GrpcServer>> Start(Api& api, const std::string& address,
                                                     const TlsFiles* tls);

  virtual ~GrpcServer() = default;

  // Includes the port that was picked.
  virtual std::string address() const = 0;
};

}  // namespace trackd
