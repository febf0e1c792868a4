#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/spool/agent_socket.h"

namespace trackd {

// The library's connection to a run's agent. It starts the agent, restarts it if it died, and waits
// for it. Thread-safe; no lock is held during a wait.
class AgentLink {
 public:
  AgentLink(RunFolder run, Path track_program)
      : run_(std::move(run)), track_program_(std::move(track_program)) {}

  // Connects to the agent, and starts it if necessary. If `listen` is set, this link receives the
  // agent's warnings from now on.
  Status Start(bool listen);

  // Waits for the agent's first report on the server: kOpened, kUnreachable or kRejected. Returns
  // nothing after `timeout`.
  std::optional<AgentMessage> AwaitGreeting(Seconds timeout);

  // Wakes the agent, and returns the warnings that have arrived. Waits only to restart the agent.
  std::vector<std::string> Poll();

  // Returns OK once the server has everything that can still be delivered. Gives up after
  // `patience` without progress, or when `go_on` returns false. That is called several times a
  // second.
  // InvalidArgument: the experiment was deleted.
  Status Flush(Seconds patience, const std::function<bool()>& go_on);

  // Whether the agent has reported data that will never be stored.
  bool lost_any() const { return lost_any_; }

  // Closes the connection permanently.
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
