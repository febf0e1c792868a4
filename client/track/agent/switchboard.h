#pragma once

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "client/spool/agent_socket.h"
#include "client/track/agent/pace.h"
#include "client/track/remote/reporter.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// The agent's side of its connections with the library. One thread calls Serve; any may call the
// rest. Nothing here waits for the library, which may be stopped or busy.
class Switchboard final : public Reporter {
 public:
  // `on_flush` is called whenever a flush is asked for. `pace` hears of all that callers do, and of
  // their hanging up.
  Switchboard(AgentListener listener, Pace& pace, std::function<void()> on_flush)
      : listener_(std::move(listener)), pace_(pace), on_flush_(std::move(on_flush)) {}

  // Handles what comes within `timeout`. Returns whether `other_fd` is readable.
  bool Serve(Seconds timeout, int other_fd);

  // Tells how opening the run went.
  void Greet(const StatusOr<v1::OpenWriterResponse>& opened);

  // A lane has failed and will try again. Warns once for each spell of one kind of trouble.
  void Trouble(const Status& status);

  // A ticket for AnswerFlushes, which then answers the flushes that were asked for before it.
  uint64_t FlushesAsked();
  void AnswerFlushes(uint64_t asked);

  Seconds SinceProgress();

  void Progress(int64_t bytes) override;
  void Warn(const std::string& text) override;
  void Loss(const std::string& text) override;

 private:
  struct Caller {
    AgentConnection connection;
    bool listens = false;
    // The number of the flush that it waits for, or 0.
    uint64_t flush = 0;
  };

  // False if the caller has hung up.
  bool Hear(Caller& caller);
  void Tell(AgentMessage message);

  const AgentListener listener_;
  Pace& pace_;
  const std::function<void()> on_flush_;

  std::mutex mutex_;
  std::list<Caller> callers_;
  std::optional<AgentMessage> greeting_;
  std::vector<AgentMessage> untold_;          // Until somebody listens.
  std::map<StatusCode, Stopwatch> troubles_;  // Since each kind last occurred.
  uint64_t flushes_ = 0;
  Stopwatch since_progress_;
  Stopwatch since_progress_told_;
  std::string loss_;  // The last.
};

}  // namespace trackd
