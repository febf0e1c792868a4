#pragma once

#include <poll.h>

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "client/spool/agent_socket.h"
#include "client/track/remote/reporter.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// The agent's side of a run's connections with the library. One thread calls Watch, Serve and
// Close, and any thread may call the other methods. Nothing here waits for the library, which may
// be stopped or busy.
class Switchboard final : public Reporter {
 public:
  // `on_flush` is called whenever a flush is requested.
  Switchboard(AgentListener listener, std::function<void()> on_flush)
      : listener_(std::move(listener)), on_flush_(std::move(on_flush)) {}

  // Adds the descriptors that become readable when Serve has something to do.
  void Watch(std::vector<pollfd>& watched);
  // Handles the messages that have arrived.
  void Serve();
  // Hangs up, and stops listening. Watch and Serve must not be called again.
  void Close();

  // Tells the library the result of opening the run.
  void Greet(const StatusOr<v1::OpenWriterResponse>& opened, const std::string& page_url);

  // Reports that one of Delivery's lanes has failed and will retry. Warns only once while the same
  // kind of error keeps recurring.
  void Trouble(const Status& status);

  // Returns a ticket. Given that ticket, AnswerFlushes answers the flushes requested before it.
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
    // How many of `unheard_` it has been sent.
    size_t told = 0;
  };

  // False if the caller has hung up.
  bool Hear(Caller& caller);
  void Tell(AgentMessage message);
  void SendUnheard();

  std::optional<AgentListener> listener_;
  const std::function<void()> on_flush_;

  std::mutex mutex_;
  std::list<Caller> callers_;
  bool greeted_ = false;
  std::deque<AgentMessage> unheard_;          // Kept until the caller that listens has read them.
  std::map<StatusCode, Stopwatch> troubles_;  // Time since each kind last occurred.
  uint64_t flushes_ = 0;
  Stopwatch since_progress_;
  Stopwatch since_progress_told_;
  std::string loss_;  // The most recent loss.
};

}  // namespace trackd
