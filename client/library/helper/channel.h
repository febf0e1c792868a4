#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <streambuf>

#include "base/file.h"
#include "client/library/helper/protocol.h"

namespace trackd {

// Both ends send this id first, and can talk only if their ids are equal.
uint32_t HelperProtocolId();

// One end of the socket between the library and its helper. It carries the protocol id,
// HelperSetup, HelperRequest and HelperEvent. It cannot be used after an error.
class HelperChannel : private std::streambuf {
 public:
  // Called several times a second during a wait, which ends when it returns false.
  using KeepWaiting = absl::FunctionRef<bool()>;

  explicit HelperChannel(Descriptor socket) : socket_(std::move(socket)) {}

  // Unavailable: the other end has closed.
  template <typename Message>
  Status Send(const Message& message);

  // Unavailable: the other end has closed. Cancelled: `keep_waiting` returned false.
  template <typename Message>
  StatusOr<Message> Receive(KeepWaiting keep_waiting);

 private:
  int_type underflow() override;
  int_type overflow(int_type next) override;
  int sync() override;

  const Descriptor socket_;
  std::array<char, 64 << 10> input_{};
  std::array<char, 64 << 10> output_{};
  // Both are valid only during Receive.
  const KeepWaiting* keep_waiting_ = nullptr;
  bool gave_up_ = false;
};

}  // namespace trackd
