#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/common/idle_place.h"
#include "client/spool/agent_socket.h"

namespace trackd {

// The library's connection to a run's agent. It starts the agent, restarts it if it died, and waits
// for it. In a process with very many runs, only some links stay connected between calls.
// Thread-safe; no lock is held during a wait.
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
  static constexpr size_t kMostConnected = 16;

  StatusOr<AgentConnection> Connect() const;
  // Returns the connection that Start made, or a new one. Null if the agent does not listen.
  std::unique_ptr<AgentConnection> TakeConnection();
  // Adds the warnings that have arrived. Returns false if the agent has hung up.
  bool Hear(const AgentConnection& connection, std::vector<std::string>& warnings);

  const RunFolder run_;
  const Path track_program_;

  std::atomic<bool> lost_any_ = false;

  std::mutex mutex_;
  IdlePlace<AgentConnection, kMostConnected> connection_;
  bool open_ = false;
  bool listening_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace trackd
