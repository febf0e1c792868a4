#include "server/grpc/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "proto/calls.h"
#include "proto/transport.h"
#include "server/api/access.h"
#include "server/core/checkpoints/checkpoints.h"
#include "server/core/checkpoints/provenance.h"
#include "server/core/checkpoints/retention.h"
#include "server/core/content/chunks.h"
#include "server/core/experiments/edits.h"
#include "server/core/experiments/trash.h"
#include "server/core/ingest/endings.h"
#include "server/core/ingest/log_ingest.h"
#include "server/core/ingest/point_ingest.h"
#include "server/core/ingest/resuming.h"
#include "server/core/ingest/writers.h"
#include "server/core/read/changes.h"
#include "server/core/read/describe.h"
#include "server/core/read/log_files.h"
#include "server/core/read/scalars.h"
#include "server/core/read/values.h"
#include "server/core/search/listing.h"
#include "server/core/search/lookup.h"
#include "server/core/store/messages.h"
#include "server/core/upkeep/garbage.h"
#include "server/core/upkeep/usage.h"
#include "server/api/gate.h"
#include "server/grpc/security.h"
#include "base/log.h"
#include "base/text.h"
#include "storage/tables/tokens.h"
#include "trackd/v1/service.grpc.pb.h"

namespace trackd {
namespace {

constexpr size_t kPointsPerMessage = 25'000;
constexpr std::chrono::seconds kShutdownGrace{3};
// By default gRPC keeps two, and starts a thread for nearly every call of a busy server.
constexpr int kIdleThreads = 64;

// Back-pressure. A connection's further calls wait at its client. Large requests and queries take
// turns among their own kind, so neither holds up the small writes of live jobs.
constexpr int kCallsPerConnection = 32;
constexpr size_t kLargeRequestBytes = 256 << 10;
constexpr size_t kMostUploadBytes = 256 << 20;
constexpr size_t kMostBacklogBytes = 128 << 20;
constexpr uint64_t kBacklogsAtOnce = 3;
constexpr uint64_t kQueriesAtOnce = 8;
// These hold a connection to the database while they read packs, which may hang.
constexpr uint64_t kCommitsAtOnce = 6;
constexpr const char* kPushbackMillis = "200";
constexpr const char* kBusy = "the server is busy with uploads; try again";

// Clients without a token try again and again.
constexpr Seconds kRefusalsLoggedEvery{1};

template <typename Request>
size_t CountSentPoints(const Request& /*request*/) {
  return 0;
}

size_t CountSentPoints(const v1::AppendPointsRequest& request) {
  size_t count = 0;
  for (const v1::SeriesPoints& series : request.series()) count += series.points().values_size();
  return count;
}

bool IsQuery(std::string_view call) {
  return std::ranges::any_of(
      std::array{"Read", "List", "Describe", "Get", "Measure", "FindExperiment", "FindCheckpoint"},
      [&](const char* verb) { return call.starts_with(verb); });
}

StatusOr<v1::HelloResponse> Hello(Store& store, const v1::HelloRequest& /*request*/) {
  v1::HelloResponse response;
  response.set_store_id(store.id());
  response.set_version(TRACKD_VERSION);
  response.set_now(store.Now());
  response.set_lease_seconds(store.lease());
  response.set_export_path(store.export_path());
  return response;
}

template <typename Response>
Status Answer(StatusOr<Response> result, const db::Token& token, Response& response) {
  ASSIGN_OR_RETURN(response, std::move(result));
  if constexpr (std::is_same_v<Response, v1::HelloResponse>) {
    response.set_token_name(token.name);
    response.set_role(token.role);
    response.set_token_project(token.project);
  }
  return OkStatus();
}

Status SendInPieces(const Scalars& scalars, grpc::ServerWriter<v1::ReadScalarsResponse>& writer) {
  const Columns& points = scalars.points;
  v1::ReadScalarsResponse piece;
  piece.set_downsampled(scalars.downsampled);
  for (size_t begin = 0; begin < points.size(); begin += kPointsPerMessage) {
    *piece.mutable_points() =
        ToMessage(points, begin, std::min(begin + kPointsPerMessage, points.size()));
    if (!writer.Write(piece)) return absl::CancelledError();
  }
  return OkStatus();
}

class Service final : public v1::Trackd::Service {
 public:
  Service(Store& store, CallObserver observer) : store_(store), observer_(std::move(observer)) {}

  using Turn = std::optional<Gate::Turn>;

  Seconds IdleTime() const { return SteadyClock::now() - last_active_.load(); }

// Hands a unary call to the core function of the same name.
#define TRACKD_HANDLER(Name)                                                        \
  grpc::Status Name(grpc::ServerContext* context, const v1::Name##Request* request, \
                    v1::Name##Response* response) override {                        \
    return Handle(#Name, *context, *request, [&](const db::Token& token, Turn&) {   \
      return Answer(trackd::Name(store_, *request), token, *response);              \
    });                                                                             \
  }
  TRACKD_UNARY_CALLS(TRACKD_HANDLER)
#undef TRACKD_HANDLER

  grpc::Status ReadScalars(grpc::ServerContext* context, const v1::ReadScalarsRequest* request,
                           grpc::ServerWriter<v1::ReadScalarsResponse>* writer) override {
    return Handle("ReadScalars", *context, *request, [&](const db::Token& /*token*/, Turn& turn) {
      const StatusOr<Scalars> scalars = trackd::ReadScalars(store_, *request);
      turn.reset();  // The reader may be slow.
      return scalars.ok() ? SendInPieces(*scalars, *writer) : scalars.status();
    });
  }

 private:
  template <typename Request>
  grpc::Status Handle(std::string_view name, grpc::ServerContext& context, const Request& request,
                      absl::FunctionRef<Status(const db::Token&, Turn&)> work) {
    const Stopwatch handling;
    last_active_ = SteadyClock::now();
    // gRPC made the request for this call alone, and a copy could be of megabytes.
    const StatusOr<db::Token> token =
        Admit(store_, TokenOf(context), const_cast<Request&>(request));
    const size_t bytes = request.ByteSizeLong();
    Status status = token.status();
    if (status.ok()) {
      Turn turn;
      status = AwaitTurn(name, bytes, context, turn);
      if (status.ok()) status = work(*token, turn);
    }

    LogCall(name, context, token.ok() ? token->name : "", status);
    if (observer_)
      observer_({name, status.code(), handling.elapsed(), status.ok() ? bytes : 0,
                 status.ok() ? CountSentPoints(request) : 0});
    // Abseil's codes are gRPC's.
    return {static_cast<grpc::StatusCode>(status.code()), Message(status)};
  }

  Status AwaitTurn(std::string_view name, size_t bytes, grpc::ServerContext& context, Turn& turn) {
    if (bytes >= kLargeRequestBytes) {
      // A job's heartbeats wait behind its points, so those do not wait behind others' files.
      turn.emplace(name == "AppendPoints" ? backlogs_ : uploads_, bytes);
    } else if (IsQuery(name)) {
      turn.emplace(queries_, 0);
    } else if (name.starts_with("Commit") || name == "FindLogFile" || name == "ResumeWriter") {
      turn.emplace(commits_, 0);
    }
    if (!turn || turn->granted()) return OkStatus();
    context.AddTrailingMetadata(kPushbackKey, kPushbackMillis);
    return {StatusCode::kResourceExhausted, kBusy};
  }

  void LogCall(std::string_view name, const grpc::ServerContext& context,
               std::string_view token_name, const Status& status) {
    LogLevel level = LogLevel::kDebug;
    std::string_view event = "call";
    const bool busy = status.message() == kBusy;
    if (absl::IsInternal(status) || absl::IsDataLoss(status) || absl::IsUnavailable(status) ||
        (absl::IsResourceExhausted(status) && !busy)) {
      std::tie(level, event) = std::pair(LogLevel::kError, "call failed");
    } else if (busy || absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status)) {
      event = "call refused";
      if (SteadyClock::now() - refusal_logged_at_.load() > kRefusalsLoggedEvery) {
        refusal_logged_at_ = SteadyClock::now();
        level = LogLevel::kWarning;
      }
    } else if (status.ok() &&
               (name == "SetTrashed" || name == "SetRetention" || name == "CollectGarbage")) {
      level = LogLevel::kInfo;
    }
    if (!IsLogged(level)) return;
    Log(level, event,
        {{"call", name},
         {"peer", context.peer()},
         {"token", token_name},
         {"code", absl::StatusCodeToString(status.code())},
         {"error", Message(status)}});
  }

  Store& store_;
  const CallObserver observer_;
  Gate uploads_{std::clamp(std::thread::hardware_concurrency(), 4U, 16U), kMostUploadBytes};
  Gate backlogs_{kBacklogsAtOnce, kMostBacklogBytes};
  Gate queries_{kQueriesAtOnce, 0};
  Gate commits_{kCommitsAtOnce, 0};
  std::atomic<SteadyClock::time_point> last_active_ = SteadyClock::now();
  std::atomic<SteadyClock::time_point> refusal_logged_at_;
};

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(Store& store, const CallObserver& observer) : service_(store, observer) {}

  ~GrpcServer() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  }

  Status Listen(Store& store, const std::string& address, const TlsFiles* tls) {
    SpareDeadlockDetection();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(address, ServerCredentials(tls), &port);
    std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> guards;
    guards.push_back(GuardOtherServices(store));
    builder.experimental().SetInterceptorCreators(std::move(guards));
    builder.RegisterService(&service_);
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleThreads);
    builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
    // gRPC 1.51 inflates a message whole before it looks at its size.
    for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
      builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kWindowBytes);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kWindowBytes);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kCallsPerConnection);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Or two servers could share a port.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kShortestPingAllowedMillis);
    server_ = builder.BuildAndStart();
    if (!server_ || port == 0) {
      return MakeError(
          StatusCode::kUnavailable,
          "cannot listen on {}: it is in use, or no address of this machine; give another "
          "--listen",
          Printable(address));
    }
    server_->GetHealthCheckService()->SetServingStatus(v1::Trackd::service_full_name(), true);
    address_ = address.starts_with("unix:")
                   ? address
                   : fmt::format("{}:{}", address.substr(0, address.rfind(':')), port);
    return OkStatus();
  }

  std::string address() const override { return address_; }
  Seconds IdleTime() const override { return service_.IdleTime(); }

 private:
  Service service_;
  std::unique_ptr<grpc::Server> server_;
  std::string address_;
};

}  // namespace

StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(Store& store, const Options& options) {
  auto server = std::make_unique<GrpcServer>(store, options.observer);
  RETURN_IF_ERROR(server->Listen(store, options.address, options.tls));
  return server;
}

}  // namespace trackd
