#include "client/spool/agent_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace trackd {
namespace {

constexpr size_t kMaxMessageBytes = 8 << 10;

// An abstract socket: it needs no room in the spool, works wherever that lies, and goes with its
// process. Returns 0 or an errno.
template <typename BindOrConnect>
int Attach(const Descriptor& socket, std::string_view name, BindOrConnect attach) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size =
      fmt::format("trackd-{}", name).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + size);
  return attach(socket.get(), reinterpret_cast<sockaddr*>(&address), length) == 0 ? 0 : errno;
}

Descriptor NewSocket() {
  return Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

// Abstract sockets have no permissions.
bool IsOwnUser(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

}  // namespace

StatusOr<AgentConnection> AgentConnection::Connect(std::string_view name) {
  Descriptor socket = NewSocket();
  if (Attach(socket, name, connect) != 0 || !IsOwnUser(socket)) {
    return MakeError(StatusCode::kUnavailable, "the agent is not running");
  }
  return AgentConnection(std::move(socket));
}

bool AgentConnection::Send(const AgentMessage& message) const {
  const std::string bytes =
      static_cast<char>(message.type) + message.text.substr(0, kMaxMessageBytes - 1);
  return send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
}

StatusOr<std::optional<AgentMessage>> AgentConnection::Receive(Seconds timeout) const {
  pollfd wanted{.fd = fd(), .events = POLLIN};
  if (poll(&wanted, 1, static_cast<int>(std::max(0.0, timeout.count() * 1000))) <= 0)
    return std::nullopt;
  std::array<char, kMaxMessageBytes> bytes;
  ssize_t size = recv(fd(), bytes.data(), bytes.size(), 0);
  // The other end has closed without reading everything. What it sent can still be read.
  if (size < 0 && errno == ECONNRESET) size = recv(fd(), bytes.data(), bytes.size(), 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  if (size <= 0) return MakeError(StatusCode::kUnavailable, "the agent has stopped");
  return AgentMessage{static_cast<AgentMessage::Type>(bytes[0]), std::string(&bytes[1], size - 1)};
}

StatusOr<AgentListener> AgentListener::Listen(std::string_view name) {
  Descriptor socket = NewSocket();
  int error = Attach(socket, name, bind);
  if (error == 0 && listen(socket.get(), SOMAXCONN) != 0) error = errno;
  if (error != 0) return FileError("listen for", name, error == EADDRINUSE ? EEXIST : error);
  return AgentListener(std::move(socket));
}

std::optional<AgentConnection> AgentListener::Accept() const {
  Descriptor socket(accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket || !IsOwnUser(socket)) return std::nullopt;
  return AgentConnection(std::move(socket));
}

}  // namespace trackd
