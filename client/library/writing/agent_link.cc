#include "client/library/writing/agent_link.h"

#include <thread>

#include "base/text.h"
#include "client/common/process.h"

namespace trackd {
namespace {

using Type = AgentMessage::Type;

constexpr Seconds kTick{0.1};
// An agent that is killed while it starts looks like one that cannot start.
constexpr int kStartAttempts = 3;

}  // namespace

Status AgentLink::Start(bool listen) {
  ASSIGN_OR_RETURN(AgentConnection connection, Connect());
  if (listen) connection.Send({Type::kHello});
  const std::lock_guard lock(mutex_);
  connection_ = std::move(connection);
  listening_ = listen;
  return OkStatus();
}

std::optional<AgentMessage> AgentLink::AwaitGreeting(Seconds timeout) {
  const std::lock_guard lock(mutex_);  // Nobody else has the link yet.
  const Stopwatch waited;
  while (connection_ && waited.elapsed() < timeout) {
    const StatusOr<std::optional<AgentMessage>> received =
        connection_->Receive(timeout - waited.elapsed());
    if (!received.ok()) break;
    const std::optional<AgentMessage>& message = *received;
    if (message && message->type != Type::kWarning) return message;
    if (message) warnings_.push_back(message->text);
  }
  return std::nullopt;
}

std::vector<std::string> AgentLink::Poll() {
  // Whoever has the lock is doing this already, and may be the code that a signal handler
  // interrupted.
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return {};
  std::vector<std::string> warnings = std::exchange(warnings_, {});
  if (connection_) connection_->Send({Type::kActive});
  while (connection_) {
    const StatusOr<std::optional<AgentMessage>> received = connection_->Receive(Seconds(0));
    if (received.ok()) {
      const std::optional<AgentMessage>& message = *received;
      if (!message) break;
      // Also a greeting that came too late for init, with the cause of the delay.
      if (message->type == Type::kLoss) lost_any_ = true;
      if (message->type != Type::kOpened) warnings.push_back(message->text);
      continue;
    }
    if (run_.IsRemoved()) break;
    const bool listen = listening_;
    lock.unlock();
    if (const Status started = Start(listen); !started.ok()) warnings.push_back(Message(started));
    break;
  }
  return warnings;
}

Status AgentLink::Flush(Seconds patience, const std::function<bool()>& go_on) {
  std::optional<AgentConnection> connection;
  Stopwatch since_progress;
  Status trouble =
      MakeError(StatusCode::kDeadlineExceeded, "no progress for {} s", patience.count());
  do {
    if (!connection) {
      // An agent that has delivered the whole run removes it and exits.
      if (run_.IsRemoved())
        return run_.IsRefused() ? Invalid("the experiment was deleted") : OkStatus();
      StatusOr<AgentConnection> connected = Connect();
      if (!connected.ok()) {
        trouble = connected.status();
        if (!run_.IsRemoved()) std::this_thread::sleep_for(kTick);
        continue;
      }
      connection = *std::move(connected);
      connection->Send({Type::kFlush});
    }
    const StatusOr<std::optional<AgentMessage>> received = connection->Receive(kTick);
    if (!received.ok()) {
      connection.reset();
      continue;
    }
    const std::optional<AgentMessage>& message = *received;
    if (message && message->type == Type::kProgress) since_progress.Restart();
    if (message && message->type == Type::kFlushed) {
      if (run_.IsRefused()) return Invalid("the experiment was deleted");
      if (!message->text.empty()) lost_any_ = true;
      return OkStatus();
    }
  } while (since_progress.elapsed() < patience && go_on());
  return since_progress.elapsed() < patience ? MakeError(StatusCode::kCancelled, "stopped waiting")
                                             : trouble;
}

void AgentLink::Close() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock) connection_.reset();
}

StatusOr<AgentConnection> AgentLink::Connect() const {
  const Path log = run_.path() / "agent.log";
  StatusOr<AgentConnection> connection = AgentConnection::Connect(run_);
  for (int attempt = 0; !connection.ok() && attempt < kStartAttempts; ++attempt) {
    // The process that we start listens, then leaves the work to a child of its own and exits. So
    // the trainer has no child to wait for, or to kill along with its workers.
    ASSIGN_OR_RETURN(const pid_t pid, SpawnDetached({track_program_, "agent", run_.path()}, log));
    ReapStarter(pid);
    connection = AgentConnection::Connect(run_);
  }
  if (connection.ok()) return connection;
  return MakeError(StatusCode::kUnavailable, "`{} agent` does not start: {}",
                   track_program_.native(), Quoted(LastLineOf(log)));
}

}  // namespace trackd
