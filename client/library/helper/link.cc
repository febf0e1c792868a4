#include "client/library/helper/link.h"

#include <sys/socket.h>

#include "client/common/process.h"
#include "client/library/fork_count.h"
#include "base/home.h"

namespace trackd {

StatusOr<std::shared_ptr<HelperLink>> HelperLink::Create(ConnectOptions options) {
  ASSIGN_OR_RETURN(const Settings settings, Settings::Load());
  ASSIGN_OR_RETURN(Destination destination, settings.ChooseDestination(options.server));
  options.project = settings.Find("project", options.project).value_or(Setting()).value;
  ASSIGN_OR_RETURN(options.track_program, options.track_program.empty()
                                              ? FindProgram("track")
                                              : RealPath(ExpandHome(options.track_program)));
  return std::make_shared<HelperLink>(std::move(destination), std::move(options),
                                      settings.ChooseProject(""));
}

StatusOr<HelperMessage> HelperLink::Call(HelperRequest request, Seconds patience) {
  request.Add("address", destination_.address)
      .Add("embedded_data", destination_.embedded_data)
      .Add("token_file", destination_.token_file)
      .Add("authority", destination_.authority)
      .Add("certificate", destination_.certificate)
      .Add("certificate_key", destination_.certificate_key)
      .Add("named_only_by", destination_.named_only_by)
      .Add("project_authority", destination_.project_authority)
      .Add("project", options_.project)
      .Add("home_project", home_project_);
  const HelperMessage message{.text = request.Encode()};
  std::unique_ptr<Connection> connection(idle_.exchange(nullptr));
  StatusOr<HelperMessage> reply = absl::UnavailableError("");
  if (connection && connection->fork_count == ForkCount())
    reply = Exchange(*connection, message, patience);
  // A helper that is left alone exits. Every request may be repeated.
  if (absl::IsUnavailable(reply.status())) {
    ASSIGN_OR_RETURN(connection, Start());
    reply = Exchange(*connection, message, patience);
  }
  if (absl::IsDeadlineExceeded(reply.status()))
    return MakeError(StatusCode::kUnavailable, "{} does not answer", destination_.Describe());
  RETURN_IF_ERROR(reply.status());
  delete idle_.exchange(connection.release());
  if (reply->type == HelperMessage::Type::kAnswer) return reply;
  return Status(static_cast<StatusCode>(reply->payload.at(0)), reply->text);
}

StatusOr<std::unique_ptr<HelperLink::Connection>> HelperLink::Start() const {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return FileError("start", options_.track_program, errno);
  auto connection = std::make_unique<Connection>(Connection{Descriptor(ends[0]), ForkCount()});
  const Descriptor theirs(ends[1]);
  // As the agent does, it leaves the work to a child of its own, so that we have none to reap.
  ASSIGN_OR_RETURN(const pid_t pid,
                   SpawnDetached({options_.track_program, "helper"}, {.input = theirs.get()}));
  ReapStarter(pid);
  return connection;
}

StatusOr<HelperMessage> HelperLink::Exchange(const Connection& connection,
                                             const HelperMessage& request, Seconds patience) const {
  RETURN_IF_ERROR(SendHelperMessage(connection.socket.get(), request));
  const auto is_interrupted = [this] { return options_.interrupted && options_.interrupted(); };
  while (true) {
    const Stopwatch silence;
    StatusOr<HelperMessage> message = ReceiveHelperMessage(
        connection.socket.get(), [&] { return !is_interrupted() && silence.elapsed() < patience; });
    if (!message.ok())
      return silence.elapsed() < patience ? message.status() : absl::DeadlineExceededError("");
    if (message->type == HelperMessage::Type::kNote) {
      warnings_.Say(message->text);
    } else if (message->type != HelperMessage::Type::kProgress) {
      return message;
    } else if (options_.on_progress && !message->text.empty()) {
      const std::vector<std::string_view> words = Split(message->text, ' ');
      options_.on_progress(ParseNumber<int64_t>(words.front()).value_or(0),
                           ParseNumber<int64_t>(words.back()).value_or(0));
    }
    if (is_interrupted()) return MakeError(StatusCode::kCancelled, "stopped waiting");
  }
}

}  // namespace trackd
