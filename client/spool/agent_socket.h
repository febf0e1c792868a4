// The socket between the library and its agent. It carries only requests and status, never data, so
// losing the connection loses nothing. The process that listens on a run's socket is that run's
// agent on this machine.
#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "client/spool/spool.h"

namespace trackd {

inline constexpr std::chrono::microseconds kActivityInterval{1'000'000};

struct AgentMessage {
  enum class Type : char {
    // These three come from the library. kHello asks for kOpened, kUnreachable or kRejected, and
    // then for warnings as they occur.
    kHello = 'H',
    kFlush = 'F',
    // Something was logged. Sent at most once per kActivityInterval. Without it, the agent idles.
    kActive = 'A',
    // The text is "<experiment id> <the web page's address, which may be empty>", then maybe
    // " <previous step> <its writer's start> <1 if that writer has ended, else 0>".
    kOpened = 'O',
    kUnreachable = 'U',
    kRejected = 'R',
    kWarning = 'W',
    // A warning that something will never be stored.
    kLoss = 'L',
    // Sent while a flush is waiting.
    kProgress = 'P',
    // The text is empty if the server has everything, and else names the last thing that was lost.
    kFlushed = 'D',
  };

  Type type = Type::kWarning;
  std::string text;
};

// One end of a connection between processes of one user. Sending never blocks.
class AgentConnection {
 public:
  // Unavailable: no agent listens.
  static StatusOr<AgentConnection> Connect(const RunFolder& run);

  // False if the message was dropped.
  bool Send(const AgentMessage& message) const;

  // None if nothing came within `timeout`. Unavailable: the other end has closed.
  StatusOr<std::optional<AgentMessage>> Receive(Seconds timeout) const;

  int fd() const { return socket_.get(); }

 private:
  friend class AgentListener;
  explicit AgentConnection(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

class AgentListener {
 public:
  // AlreadyExists: the run has an agent.
  static StatusOr<AgentListener> Listen(const RunFolder& run);

  // Returns nothing if no connection is pending.
  std::optional<AgentConnection> Accept() const;

  int fd() const { return socket_.get(); }

 private:
  explicit AgentListener(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace trackd
