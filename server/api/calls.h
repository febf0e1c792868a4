// The table of the API's calls: who may make each, how it is admitted, and what handles it.
#pragma once

#include <absl/functional/function_ref.h>
#include <google/protobuf/message.h>

#include <span>
#include <string_view>

#include "server/api/access.h"
#include "server/core/store/store.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Which queue a call waits in, so that no kind of work holds up another.
enum class Admission : uint8_t {
  // The small writes of live jobs wait for nothing. Large ones queue as uploads.
  kDirect,
  // The same, but large ones have a queue of their own, since a job's heartbeats wait behind them.
  kPoints,
  kQuery,
  // It holds a connection to the database while it reads packs, which may hang.
  kCommit,
};

// What a handler works on. The messages are of its call's types.
struct Exchange {
  Store& store;
  const db::Token& token;
  const google::protobuf::Message& request;
  google::protobuf::Message& response;
  // For a call that answers in pieces: sends what `response` holds. False if the caller has gone.
  absl::FunctionRef<bool()> send_piece;
};

struct Call {
  // As in service.proto.
  std::string_view name;
  v1::Role role = v1::ROLE_ADMIN;
  Admission admission = Admission::kDirect;
  // It removes things, so the log says who made it.
  bool is_audited = false;
  // What the request touches, which the caller's token must open.
  Scope (*scope_of)(google::protobuf::Message& request) = nullptr;
  Status (*handle)(const Exchange& exchange) = nullptr;
};

std::span<const Call> AllCalls();

// Null if the API has no such call.
const Call* FindCall(std::string_view name);

}  // namespace trackd
