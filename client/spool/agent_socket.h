// The socket between the library and its agent. It carries only requests and status, never data, so
// losing the connection loses nothing. The process that listens on a run's socket is that run's
// agent on this machine. An agent also has a socket of its own, on which it takes further runs.
#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "client/spool/spool.h"

namespace trackd {

inline constexpr std::chrono::microseconds kActivityInterval{1'000'000};

struct AgentMessage {
  enum class Type : char {
    // These four come from the library. kHello asks for kOpened, kUnreachable or kRejected, and
    // for warnings as they occur.
    kHello = 'H',
    // The text is the number of such messages that were read since the last kHeard. The agent
    // repeats the others on the next connection that says kHello.
    kHeard = 'K',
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
    // On an agent's own socket. The text is a run's folder. The agent sends the message back once
    // it
    // listens on that run's socket, and otherwise hangs up.
    kAdopt = 'T',
  };

  Type type = Type::kWarning;
  std::string text;
};

// One end of a connection between processes of one user. Sending never blocks.
class AgentConnection {
 public:
  // Unavailable: no agent listens.
  static StatusOr<AgentConnection> Connect(std::string_view name);
  static StatusOr<AgentConnection> Connect(const RunFolder& run) {
    return Connect(run.path().filename().native());
  }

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
  // AlreadyExists: another agent listens there.
  static StatusOr<AgentListener> Listen(std::string_view name);
  static StatusOr<AgentListener> Listen(const RunFolder& run) {
    return Listen(run.path().filename().native());
  }

  // Returns nothing if no connection is pending.
  std::optional<AgentConnection> Accept() const;

  int fd() const { return socket_.get(); }

 private:
  explicit AgentListener(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace trackd
