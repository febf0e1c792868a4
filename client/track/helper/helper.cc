#include "client/track/helper/helper.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/library/helper/channel.h"
#include "client/track/helper/answerer.h"

namespace trackd {
namespace {

constexpr Seconds kIdleExit{60};

[[noreturn]] void Exit() {
  // A process that was forked while this one started may hold this end of the socket too.
  shutdown(STDIN_FILENO, SHUT_RDWR);
  _exit(0);
}

// Exits if nobody listens any more, as after Ctrl-C in a long checkout.
template <typename Message>
void SendOrExit(HelperChannel& channel, const Message& message) {
  if (!channel.Send(message).ok()) Exit();
}

template <typename Message>
Message ReceiveOrExit(HelperChannel& channel) {
  const Stopwatch idle;
  StatusOr<Message> message = channel.Receive<Message>([&] { return idle.elapsed() < kIdleExit; });
  if (!message.ok()) Exit();
  return *std::move(message);
}

class ChannelReporter final : public TaskReporter {
 public:
  explicit ChannelReporter(HelperChannel& channel) : channel_(channel) {}

  void Begin(std::string /*task*/, int64_t total) override {
    progress_ = {.bytes_in_all = total};
    shown_ = false;
    since_sent_.Restart();
  }

  void Progress(int64_t bytes) override {
    progress_.bytes_done += bytes;
    const bool ends_line =
        shown_ && progress_.bytes_in_all > 0 && progress_.bytes_done == progress_.bytes_in_all;
    if (since_sent_.elapsed() < Seconds(shown_ ? 0.25 : 1) && !ends_line) return;
    shown_ = true;
    since_sent_.Restart();
    SendOrExit<HelperEvent>(channel_, progress_);
  }

  void Warn(const std::string& text) override {
    SendOrExit<HelperEvent>(channel_, HelperWarning{text});
  }
  void Loss(const std::string& text) override { Warn(text); }

 private:
  HelperChannel& channel_;
  HelperProgress progress_;
  bool shown_ = false;
  Stopwatch since_sent_;
};

HelperEvent ToEvent(StatusOr<HelperAnswer> answer) {
  if (answer.ok()) return *std::move(answer);
  return HelperFailure{answer.status().code(), ReasonOf(answer.status()), Message(answer.status())};
}

[[noreturn]] void Serve() {
  HelperChannel channel{Descriptor(STDIN_FILENO)};
  const auto librarys_id = ReceiveOrExit<uint32_t>(channel);
  SendOrExit(channel, HelperProtocolId());
  if (librarys_id != HelperProtocolId()) Exit();

  ChannelReporter reporter(channel);
  Answerer answerer(ReceiveOrExit<HelperSetup>(channel), reporter);
  while (true) {
    const auto request = ReceiveOrExit<HelperRequest>(channel);
    reporter.Begin("", 0);
    SendOrExit(channel, ToEvent(answerer.Answer(request)));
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
