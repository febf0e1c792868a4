#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/spool/agent_socket.h"

namespace trackd {

// The library's side of a run's agent: starts it, starts it again if it died, and waits for it.
// Thread-safe; no lock is held during a wait.
class AgentLink {
 public:
  AgentLink(RunFolder run, Path track_program)
      : run_(std::move(run)), track_program_(std::move(track_program)) {}

  // Connects, starting the agent unless it runs. If `listen`, its warnings come here from now on.
  Status Start(bool listen);

  // The agent's first word on the server: kOpened, kUnreachable or kRejected. None after `timeout`.
  std::optional<AgentMessage> AwaitGreeting(Seconds timeout);

  // Wakes the agent, and returns the warnings that have come. Never waits for it, except to start
  // it again.
  std::vector<std::string> Poll();

  // Returns OK once the server has everything that it will ever get. Gives up after `patience`
  // without progress, or when `go_on`, which is asked several times a second, says no.
  // InvalidArgument: the experiment was deleted.
  Status Flush(Seconds patience, const std::function<bool()>& go_on);

  // Whether the agent has told of something that will never be stored.
  bool lost_any() const { return lost_any_; }

  // Closes the connection for good.
  void Close();

 private:
  StatusOr<AgentConnection> Connect() const;

  const RunFolder run_;
  const Path track_program_;

  std::atomic<bool> lost_any_ = false;

  std::mutex mutex_;
  std::optional<AgentConnection> connection_;
  bool listening_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace trackd
