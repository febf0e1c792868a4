#include "client/library/helper/socket.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/bytes.h"

namespace trackd {
namespace {

// The type, and the sizes of the text and the payload.
constexpr size_t kHeaderBytes = 17;
constexpr int kTickMillis = 100;

Status Closed() { return MakeError(StatusCode::kUnavailable, "the helper process has stopped"); }

Status Receive(int socket, size_t size, std::string& bytes, absl::FunctionRef<bool()> go_on) {
  bytes.resize(size);
  for (size_t done = 0; done < size;) {
    pollfd wanted{.fd = socket, .events = POLLIN};
    if (poll(&wanted, 1, kTickMillis) <= 0) {
      if (!go_on()) return MakeError(StatusCode::kCancelled, "stopped waiting");
      continue;
    }
    const ssize_t got = TEMP_FAILURE_RETRY(recv(socket, bytes.data() + done, size - done, 0));
    if (got <= 0) return Closed();
    done += static_cast<size_t>(got);
  }
  return OkStatus();
}

}  // namespace

Status SendHelperMessage(int socket, const HelperMessage& message) {
  std::string header;
  Put(header, message.type);
  Put<uint64_t>(header, message.text.size());
  Put<uint64_t>(header, message.payload.size());
  for (std::string_view rest : {std::string_view(header), std::string_view(message.text),
                                std::string_view(message.payload)}) {
    while (!rest.empty()) {
      const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
      if (sent < 0) return Closed();
      rest.remove_prefix(static_cast<size_t>(sent));
    }
  }
  return OkStatus();
}

StatusOr<HelperMessage> ReceiveHelperMessage(int socket, absl::FunctionRef<bool()> go_on) {
  std::string header;
  RETURN_IF_ERROR(Receive(socket, kHeaderBytes, header, go_on));
  ByteReader reader(header);
  HelperMessage message{.type = reader.Get<HelperMessage::Type>()};
  RETURN_IF_ERROR(Receive(socket, reader.Get<uint64_t>(), message.text, go_on));
  RETURN_IF_ERROR(Receive(socket, reader.Get<uint64_t>(), message.payload, go_on));
  return message;
}

HelperRequest HelperRequest::Decode(std::string_view bytes) {
  HelperRequest request;
  for (ByteReader reader(bytes); !reader.rest().empty();) {
    std::string name(reader.GetSized());
    request.Add(std::move(name), std::string(reader.GetSized()));
  }
  return request;
}

std::string HelperRequest::Encode() const {
  std::string bytes;
  for (const auto& [name, value] : arguments_) {
    PutSized(bytes, name);
    PutSized(bytes, value);
  }
  return bytes;
}

HelperRequest& HelperRequest::Add(std::string name, std::string value) {
  arguments_.emplace_back(std::move(name), std::move(value));
  return *this;
}

std::string HelperRequest::Get(std::string_view name) const {
  const std::vector<std::string> all = All(name);
  return all.empty() ? "" : all.front();
}

std::vector<std::string> HelperRequest::All(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [own, value] : arguments_) {
    if (own == name) values.push_back(value);
  }
  return values;
}

}  // namespace trackd
