#include "server/grpc/security.h"

#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>

namespace trackd {
namespace {

namespace experimental = grpc::experimental;

constexpr unsigned kRereadSeconds = 1;

// Later releases of gRPC replace the calls of earlier ones.
template <typename Options = experimental::TlsServerCredentialsOptions>
Options OptionsFor(const std::shared_ptr<experimental::CertificateProviderInterface>& files,
                   bool has_authority) {
  if constexpr (requires { Options::Create(files); }) {
    Options options = *Options::Create(files);
    if (has_authority) options.set_root_certificate_provider(files);
    return options;
  } else {
    Options options(files);
    options.watch_identity_key_cert_pairs();
    if (has_authority) options.watch_root_certs();
    return options;
  }
}

class Guard final : public experimental::Interceptor {
 public:
  Guard(Api& api, grpc::ServerContextBase& context) : api_(api), context_(context) {}

  void Intercept(experimental::InterceptorBatchMethods* methods) override {
    if (methods->QueryInterceptionHookPoint(
            experimental::InterceptionHookPoints::POST_RECV_INITIAL_METADATA)) {
      if (!api_.Identify({TokenOf(context_)}).ok()) context_.TryCancel();
    }
    methods->Proceed();
  }

 private:
  Api& api_;
  grpc::ServerContextBase& context_;
};

class GuardFactory final : public experimental::ServerInterceptorFactoryInterface {
 public:
  explicit GuardFactory(Api& api) : api_(api) {}

  experimental::Interceptor* CreateServerInterceptor(experimental::ServerRpcInfo* call) override {
    const std::string_view method = call->method() != nullptr ? call->method() : "";
    if (method.starts_with("/trackd.v1.Trackd/") || method.starts_with("/grpc.health.v1.Health/"))
      return nullptr;
    return new Guard(api_, *call->server_context());
  }

 private:
  Api& api_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> ServerCredentials(const TlsFiles* tls) {
  if (tls == nullptr) return grpc::InsecureServerCredentials();
  const std::string authority = tls->client_authority_path();
  auto options =
      OptionsFor(std::make_shared<experimental::FileWatcherCertificateProvider>(
                     tls->identity_path(), tls->identity_path(), authority, kRereadSeconds),
                 !authority.empty());
  options.set_cert_request_type(authority.empty()
                                    ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                    : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  return experimental::TlsServerCredentials(options);
}

std::string_view TokenOf(const grpc::ServerContextBase& context) {
  const auto found = context.client_metadata().find("authorization");
  if (found == context.client_metadata().end()) return "";
  return BearerToken({found->second.data(), found->second.size()});
}

std::unique_ptr<experimental::ServerInterceptorFactoryInterface> GuardOtherServices(Api& api) {
  return std::make_unique<GuardFactory>(api);
}

}  // namespace trackd
