#include "client/track/remote/remote.h"

#include <grpcpp/create_channel.h>

#include <mutex>
#include <random>
#include <thread>

#include "base/address.h"
#include "base/text.h"
#include "client/track/remote/embedded.h"
#include "proto/transport.h"
#include "trackd/v1/service.grpc.pb.h"

namespace trackd {
struct Link {
  std::unique_ptr<v1::Trackd::Stub> stub;
  std::string token;
};

namespace {

using Stub = v1::Trackd::Stub;

constexpr int kConnectMillis = 5000;
// Pings notice a server that has vanished; this is for one that is stuck, and allows a slow link.
constexpr std::chrono::minutes kDeadline{5};

constexpr Seconds kLongestPushback{5};
// Well below the deadline, so that a server that is always busy does not keep a job from exiting.
constexpr Seconds kBusyIsToldFor{120};

std::shared_ptr<Link> NewLink(std::string_view address, bool uses_tls,
                              const Credentials& credentials) {
  SpareDeadlockDetection();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectMillis);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kClientPingMillis);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kWindowBytes);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kWindowBytes);
  // A cluster's http_proxy is the way to the internet, not to its own servers.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, GetEnv("grpc_proxy") ? 1 : 0);
  std::shared_ptr<grpc::ChannelCredentials> security = grpc::InsecureChannelCredentials();
  if (uses_tls) {
    security = grpc::SslCredentials(
        {credentials.authority, credentials.certificate_key, credentials.certificate});
  }
  const std::string target =
      fmt::format("{}{}", address.starts_with("unix:") ? "" : "dns:///", address);
  return std::make_shared<Link>(
      Link{v1::Trackd::NewStub(grpc::CreateCustomChannel(target, security, arguments)),
           credentials.token});
}

// gRPC's own text is long, and mostly about its insides.
std::string Cause(const grpc::Status& status, const Destination& destination) {
  const std::string& text = status.error_message();
  const auto says = [&](std::string_view words) { return text.find(words) != std::string::npos; };
  if (says("DNS resolution failed") || says("errors resolving"))
    return "its host name cannot be resolved";
  if (says("is not in peer certificate") || says("Hostname Verification"))
    return "its certificate is not for this host name; connect with a name that the certificate "
           "lists";
  if (says("andshake failed") || says("andshake read failed") || says("mpty address list"))
    return "the TLS handshake failed; check that the server uses TLS, and give its CA certificate "
           "with `track login --ca` or TRACKD_CA";
  if (!text.starts_with("failed to connect")) return text;
  std::string cause = text.substr(text.rfind(": ") == std::string::npos ? 0 : text.rfind(": ") + 2);
  if (!says("Socket closed") && !says("reset by peer") && !says("Broken pipe")) return cause;
  if (!destination.uses_tls())
    return cause + "; if the server uses TLS, write tls:// before the address";
  return cause + "; the server may require a client certificate" +
         (IsStranger(destination) ? ", but " + RemedyForStranger(destination) : "");
}

// Empty if the server has sent none of that name.
std::string_view TrailerOf(const grpc::ClientContext& context, const char* key) {
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto found = trailers.find(key);
  return found == trailers.end() ? ""
                                 : std::string_view(found->second.data(), found->second.size());
}

// How a call has ended.
struct Outcome {
  grpc::Status status;
  ErrorReason reason = ErrorReason::kNone;
};

}  // namespace

class Remote::Connection {
 public:
  Connection(Destination destination, std::optional<Credentials> credentials)
      : destination_(std::move(destination)),
        credentials_(std::move(credentials)),
        replicas_(destination_.Replicas()) {}

  const Destination& destination() const { return destination_; }
  void OnBusy(std::function<void()> waiting) { on_busy_ = std::move(waiting); }

  template <typename Request, typename Response>
  StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                       Response*),
                          const Request& request, EmbeddedStart start) {
    Response response;
    RETURN_IF_ERROR(Run(start, [&](Stub& stub, grpc::ClientContext& context) {
      return (stub.*method)(&context, request, &response);
    }));
    return response;
  }

  Status Run(EmbeddedStart start,
             absl::FunctionRef<grpc::Status(Stub&, grpc::ClientContext&)> call) {
    // The embedded server may have been on its way out.
    size_t tries = destination_.embedded_data.empty() ? replicas_.size() : 2;
    Status status = RunOnce(start, call);
    while (absl::IsUnavailable(status) && --tries > 0) status = RunOnce(start, call);
    return status;
  }

 private:
  Status RunOnce(EmbeddedStart start,
                 absl::FunctionRef<grpc::Status(Stub&, grpc::ClientContext&)> call) {
    ASSIGN_OR_RETURN(const std::shared_ptr<Link> link, GetLink(start));
    const auto [status, reason] = RunUntilTaken(*link, call);
    switch (status.error_code()) {
      case grpc::UNAVAILABLE:
      case grpc::DEADLINE_EXCEEDED:
      case grpc::CANCELLED:
        Drop(link);
        return MakeError(StatusCode::kUnavailable, "cannot reach {} ({})", destination_.Describe(),
                         Cause(status, destination_));
      case grpc::UNAUTHENTICATED:
        Drop(link);
        return MakeError(StatusCode::kUnauthenticated, "{} says: {}; {}", destination_.Describe(),
                         Printable(status.error_message()), RemedyForToken());
      case grpc::PERMISSION_DENIED:
        Drop(link);
        return {StatusCode::kPermissionDenied, status.error_message()};
      case grpc::UNIMPLEMENTED:
        return MakeError(StatusCode::kUnimplemented,
                         "{} is not a trackd server, or is too old for this client",
                         destination_.Describe());
      default:
        return WithReason({static_cast<StatusCode>(status.error_code()), status.error_message()},
                          reason);
    }
  }

  // Waits ever longer, and not in step with others, since each try sends the whole request.
  Outcome RunUntilTaken(const Link& link,
                        absl::FunctionRef<grpc::Status(Stub&, grpc::ClientContext&)> call) const {
    const Stopwatch waited;
    const auto deadline = std::chrono::system_clock::now() + kDeadline;
    for (double factor = 1;; factor = std::min(factor * 2, 1000.0)) {
      grpc::ClientContext context;
      context.set_deadline(deadline);
      if (!link.token.empty()) context.AddMetadata("authorization", "Bearer " + link.token);
      grpc::Status status = call(*link.stub, context);
      if (status.ok()) return {};
      const ErrorReason reason = ErrorReasonNamed(TrailerOf(context, kReasonKey));
      if (reason != ErrorReason::kBusy) return {std::move(status), reason};
      const Seconds pause = std::chrono::milliseconds(
          ParseNumber<uint16_t>(TrailerOf(context, kPushbackKey)).value_or(UINT16_MAX));
      if (on_busy_ && waited.elapsed() < kBusyIsToldFor) on_busy_();
      std::random_device random;
      std::this_thread::sleep_for(std::min(pause * factor, kLongestPushback) *
                                  std::uniform_real_distribution(0.5, 1.0)(random));
    }
  }

  std::string RemedyForToken() const {
    if (credentials_) return "ask its operator for one";
    if (IsStranger(destination_)) return RemedyForStranger(destination_);
    if (!destination_.token_file.empty()) return "put a valid one into " + destination_.token_file;
    return GetEnv("TRACKD_TOKEN") ? "correct TRACKD_TOKEN"
                                  : "run `track login`, or set TRACKD_TOKEN";
  }

  StatusOr<std::shared_ptr<Link>> GetLink(EmbeddedStart start) {
    const std::lock_guard lock(mutex_);
    if (link_) return link_;
    ASSIGN_OR_RETURN(const Credentials credentials,
                     credentials_ ? *credentials_ : FindCredentials(destination_));
    if (!destination_.address.empty())
      return link_ = NewLink(replicas_[++links_ % replicas_.size()], destination_.uses_tls(),
                             credentials);
    ASSIGN_OR_RETURN(const std::string address,
                     EnsureEmbeddedServer(destination_.embedded_data, start));
    return link_ = NewLink(address, /*uses_tls=*/false, credentials);
  }

  // A channel that has failed waits out a back-off of its own. A new one tries at once, and with
  // the credentials as they are by then.
  void Drop(const std::shared_ptr<Link>& failed) {
    const std::lock_guard lock(mutex_);
    if (link_ == failed) link_.reset();
  }

  const Destination destination_;
  const std::optional<Credentials> credentials_;
  const std::vector<std::string> replicas_;
  std::function<void()> on_busy_;
  std::mutex mutex_;
  std::shared_ptr<Link> link_;
  // Each new link goes to the next replica. Clients start at random, and so spread out.
  size_t links_ = std::random_device()();
};

Remote::Remote(Destination destination, std::optional<Credentials> credentials)
    : connection_(std::make_shared<Connection>(std::move(destination), std::move(credentials))) {}

Remote::Remote(const Remote& other, EmbeddedStart start)
    : connection_(other.connection_), embedded_start_(start) {}

Remote::~Remote() = default;

const Destination& Remote::destination() const { return connection_->destination(); }

void Remote::OnBusy(std::function<void()> waiting) { connection_->OnBusy(std::move(waiting)); }

#define TRACKD_CALL(Name)                                                       \
  StatusOr<v1::Name##Response> Remote::Name(const v1::Name##Request& request) { \
    return connection_->Call(&Stub::Name, request, embedded_start_);            \
  }

TRACKD_UNARY_CALLS(TRACKD_CALL)
#undef TRACKD_CALL

StatusOr<v1::ReadScalarsResponse> Remote::ReadScalars(const v1::ReadScalarsRequest& request) {
  v1::ReadScalarsResponse all;
  RETURN_IF_ERROR(connection_->Run(embedded_start_, [&](Stub& stub, grpc::ClientContext& context) {
    all.Clear();
    const auto reader = stub.ReadScalars(&context, request);
    for (v1::ReadScalarsResponse piece; reader->Read(&piece);) all.MergeFrom(piece);
    return reader->Finish();
  }));
  return all;
}

}  // namespace trackd
