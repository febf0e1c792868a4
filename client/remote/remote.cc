#include "client/remote/remote.h"

#include <grpcpp/create_channel.h>

#include <mutex>

#include "client/remote/embedded.h"
#include "proto/transport.h"
#include "trackd/v1/service.grpc.pb.h"

namespace trackd {
namespace {

using Stub = v1::Trackd::Stub;

constexpr int kConnectMillis = 5000;
// Pings notice a server that has vanished; this is for one that is stuck, and allows a slow link.
constexpr std::chrono::minutes kDeadline{5};

std::shared_ptr<Stub> NewStub(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectMillis);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kClientPingMillis);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A cluster's http_proxy is the way to the internet, not to its own servers.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, GetEnv("grpc_proxy") ? 1 : 0);
  const std::string target = address.starts_with("unix:") ? address : "dns:///" + address;
  return v1::Trackd::NewStub(
      grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), arguments));
}

// gRPC's own text is long, and mostly about its insides.
std::string Cause(const grpc::Status& status) {
  const std::string& text = status.error_message();
  if (text.starts_with("DNS resolution failed")) return "its name is not known";
  if (!text.starts_with("failed to connect")) return text;
  const size_t detail = text.rfind(": ");
  return detail == std::string::npos ? text : text.substr(detail + 2);
}

}  // namespace

class Remote::Connection {
 public:
  explicit Connection(Destination destination) : destination_(std::move(destination)) {}

  const Destination& destination() const { return destination_; }

  template <typename Request, typename Response>
  StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                       Response*),
                          const Request& request) {
    Response response;
    RETURN_IF_ERROR(Run([&](Stub& stub, grpc::ClientContext& context) {
      return (stub.*method)(&context, request, &response);
    }));
    return response;
  }

  Status Run(absl::FunctionRef<grpc::Status(Stub&, grpc::ClientContext&)> call) {
    Status status = RunOnce(call);
    // The embedded server may have been on its way out.
    if (absl::IsUnavailable(status) && !destination_.embedded_data.empty()) status = RunOnce(call);
    return status;
  }

 private:
  Status RunOnce(absl::FunctionRef<grpc::Status(Stub&, grpc::ClientContext&)> call) {
    ASSIGN_OR_RETURN(const std::shared_ptr<Stub> stub, GetStub());
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + kDeadline);
    const grpc::Status status = call(*stub, context);
    switch (status.error_code()) {
      case grpc::UNAVAILABLE:
      case grpc::DEADLINE_EXCEEDED:
      case grpc::CANCELLED:
        DropStub(stub);
        return Error(StatusCode::kUnavailable, "cannot reach {} ({})", destination_.Describe(),
                     Cause(status));
      case grpc::UNIMPLEMENTED:
        return Error(StatusCode::kUnimplemented, "{} is no trackd, or too old for this client",
                     destination_.Describe());
      default:
        return {static_cast<StatusCode>(status.error_code()), status.error_message()};
    }
  }

  StatusOr<std::shared_ptr<Stub>> GetStub() {
    const std::lock_guard lock(mutex_);
    if (stub_) return stub_;
    if (!destination_.address.empty()) return stub_ = NewStub(destination_.address);
    ASSIGN_OR_RETURN(const std::string address, EnsureEmbeddedServer(destination_.embedded_data));
    return stub_ = NewStub(address);
  }

  // A channel that has failed waits out a back-off of its own; a new one tries at once.
  void DropStub(const std::shared_ptr<Stub>& failed) {
    const std::lock_guard lock(mutex_);
    if (stub_ == failed) stub_.reset();
  }

  const Destination destination_;
  std::mutex mutex_;
  std::shared_ptr<Stub> stub_;
};

Remote::Remote(Destination destination)
    : connection_(std::make_unique<Connection>(std::move(destination))) {}

Remote::~Remote() = default;

const Destination& Remote::destination() const { return connection_->destination(); }

#define TRACKD_CALL(Name, Response)                                       \
  StatusOr<v1::Response> Remote::Name(const v1::Name##Request& request) { \
    return connection_->Call(&Stub::Name, request);                       \
  }

TRACKD_UNARY_CALLS(TRACKD_CALL)
#undef TRACKD_CALL

StatusOr<v1::ReadScalarsResponse> Remote::ReadScalars(const v1::ReadScalarsRequest& request) {
  v1::ReadScalarsResponse all;
  RETURN_IF_ERROR(connection_->Run([&](Stub& stub, grpc::ClientContext& context) {
    all.Clear();
    const auto reader = stub.ReadScalars(&context, request);
    for (v1::ReadScalarsResponse piece; reader->Read(&piece);) all.MergeFrom(piece);
    return reader->Finish();
  }));
  return all;
}

}  // namespace trackd
