// How the library and its helper talk. The helper, `track helper`, is a process that reads from the
// server, so that the user's own loads no gRPC. client/track/helper/answerer.cc lists what it can be
// asked.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/text.h"

namespace trackd {

struct HelperMessage {
  enum class Type : uint8_t {
    // From the library. The text is an encoded HelperRequest.
    kRequest,
    // Any number of these two, then one of the last two.
    kNote,
    // The text is "<bytes done> <bytes in all>", or empty if the total is not known.
    kProgress,
    // The text is JSON; the payload is bytes or arrays.
    kAnswer,
    // The payload is the StatusCode, in one byte.
    kError,
  };

  Type type = Type::kRequest;
  std::string text;
  std::string payload;
};

// Unavailable: the other end has closed.
Status SendHelperMessage(int socket, const HelperMessage& message);

// Asks `go_on` several times a second while it waits; Cancelled if that says no. Unavailable: the
// other end has closed.
StatusOr<HelperMessage> ReceiveHelperMessage(int socket, absl::FunctionRef<bool()> go_on);

// Named arguments, which may be any bytes and may repeat. "do" says what is asked for.
class HelperRequest {
 public:
  HelperRequest() = default;
  explicit HelperRequest(std::string action) { Add("do", std::move(action)); }

  static HelperRequest Decode(std::string_view bytes);
  std::string Encode() const;

  HelperRequest& Add(std::string name, std::string value);
  template <typename Number>
  HelperRequest& AddNumber(std::string name, const std::optional<Number>& number) {
    return number ? Add(std::move(name), fmt::format("{}", *number)) : *this;
  }
  HelperRequest& AddFlag(std::string name, bool set) {
    return set ? Add(std::move(name), "") : *this;
  }

  bool Has(std::string_view name) const { return !All(name).empty(); }
  // Empty if it is missing.
  std::string Get(std::string_view name) const;
  std::vector<std::string> All(std::string_view name) const;

  // InvalidArgument if it is there, but no such number.
  template <typename Number>
  StatusOr<std::optional<Number>> GetNumber(std::string_view name) const {
    const std::optional<Number> number = ParseNumber<Number>(Get(name));
    if (!number && Has(name))
      return Invalid("{} cannot be {}; give a whole number within range", name, Quoted(Get(name)));
    return number;
  }

 private:
  std::vector<std::pair<std::string, std::string>> arguments_;
};

}  // namespace trackd
