#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/server_interceptor.h>

#include <memory>

#include "server/api/api.h"
#include "server/tls/tls_files.h"

namespace trackd {

// Adapts TLS and tokens to gRPC.

// If `tls` is null, TLS is not used. Otherwise `tls` must outlive the result.
std::shared_ptr<grpc::ServerCredentials> ServerCredentials(const TlsFiles* tls);

// Empty if the call has none.
std::string_view TokenOf(const grpc::ServerContextBase& context);

// Protects gRPC's built-in services, whose handlers are not ours. It cancels each call that lacks a
// valid token, except calls to the health service.
std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> GuardOtherServices(Api& api);

}  // namespace trackd
