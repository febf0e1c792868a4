#include "client/track/helper/helper.h"

#include <sys/socket.h>
#include <unistd.h>

#include <optional>
#include <string>

#include "client/library/helper/socket.h"
#include "client/common/settings.h"
#include "client/track/helper/answerer.h"
#include "client/track/remote/remote.h"
#include "client/track/remote/reporter.h"
#include "base/clock.h"
#include "base/file.h"

namespace trackd {
namespace {

using Type = HelperMessage::Type;

constexpr Seconds kIdleExit{60};

// Ends the process if nobody listens any more, as after Ctrl-C in a long checkout.
void Send(const HelperMessage& message) {
  if (!SendHelperMessage(STDIN_FILENO, message).ok()) _exit(0);
}

class SocketReporter final : public TaskReporter {
 public:
  void Begin(std::string /*task*/, int64_t total) override {
    total_ = total;
    done_ = 0;
    shown_ = false;
    since_sent_.Restart();
  }

  void Progress(int64_t bytes) override {
    done_ += bytes;
    const bool ends_line = shown_ && total_ > 0 && done_ == total_;
    if (since_sent_.elapsed() < Seconds(shown_ ? 0.25 : 1) && !ends_line) return;
    shown_ = true;
    since_sent_.Restart();
    Send({Type::kProgress, total_ == 0 ? "" : fmt::format("{} {}", done_, total_)});
  }

  void Warn(const std::string& text) override { Send({Type::kNote, text}); }
  void Loss(const std::string& text) override { Warn(text); }

 private:
  int64_t total_ = 0;
  int64_t done_ = 0;
  bool shown_ = false;
  Stopwatch since_sent_;
};

[[noreturn]] void Serve() {
  SocketReporter reporter;
  std::optional<Remote> remote;
  std::optional<Answerer> answerer;
  while (true) {
    const Stopwatch idle;
    const StatusOr<HelperMessage> message =
        ReceiveHelperMessage(STDIN_FILENO, [&] { return idle.elapsed() < kIdleExit; });
    if (!message.ok()) {
      // A process that was forked while we started may hold our end too.
      shutdown(STDIN_FILENO, SHUT_RDWR);
      _exit(0);
    }
    reporter.Begin("", 0);
    const HelperRequest request = HelperRequest::Decode(message->text);
    if (!remote) {
      remote.emplace(Destination{request.Get("address"), request.Get("embedded_data"),
                                 request.Get("token_file"), request.Get("authority"),
                                 request.Get("certificate"), request.Get("certificate_key"),
                                 request.Get("named_only_by"), request.Get("project_authority")});
      answerer.emplace(*remote, request.Get("project"), request.Get("home_project"), reporter);
    }
    StatusOr<HelperMessage> answer = answerer->Answer(request);
    if (!answer.ok())
      answer = {Type::kError, Message(answer.status()),
                std::string(1, static_cast<char>(answer.status().code()))};
    Send(*answer);
  }
}

}  // namespace

Status StartHelper() {
  const pid_t child = fork();
  if (child < 0) return FileError("start", "a helper", errno);
  if (child == 0) Serve();
  return OkStatus();
}

}  // namespace trackd
