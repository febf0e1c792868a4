#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/server_interceptor.h>

#include <memory>

#include "server/api/api.h"
#include "server/tls/tls_files.h"

namespace trackd {

// TLS and tokens, in gRPC's terms.

// Without TLS if `tls` is null. It must outlive the result.
std::shared_ptr<grpc::ServerCredentials> ServerCredentials(const TlsFiles* tls);

// Empty if the call has none.
std::string_view TokenOf(const grpc::ServerContextBase& context);

// For the services that come with gRPC, whose handlers are not ours: cancels each call that lacks a
// valid token, but those of the health service.
std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> GuardOtherServices(Api& api);

}  // namespace trackd
