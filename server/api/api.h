#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "server/api/call_queue.h"
#include "server/api/call_record.h"
#include "server/api/calls.h"

namespace trackd {

// Answers calls for any transport. It checks the token, queues the call, runs its handler, and logs
// and counts it. Thread-safe.
class Api {
 public:
  struct Caller {
    // The caller's token; empty if it sent none.
    std::string_view secret;
    // Returns the caller's address, for the log.
    absl::FunctionRef<std::string()> peer;
  };

  // `store` must outlive it. `observer` may be empty.
  Api(Store& store, CallObserver observer);

  // Blocks while the call is queued and handled. It may limit `request` to the token's project. The
  // other arguments are as in Exchange. service.proto lists the errors. If the call's queue is
  // full, the error has ErrorReason::kBusy.
  Status Answer(const Call& call, const Caller& caller, google::protobuf::Message& request,
                google::protobuf::Message& response, absl::FunctionRef<bool()> send_piece);

  // Returns the token that has this secret. Unauthenticated: there is none, and the store requires
  // one.
  StatusOr<db::Token> Identify(std::string_view secret);

  // The time since a call last began.
  Seconds IdleTime() const { return SteadyClock::now() - last_active_.load(); }

 private:
  StatusOr<db::Token> Admit(const Call& call, std::string_view secret,
                            google::protobuf::Message& request);
  // Null if the call need not wait.
  CallQueue* QueueFor(Admission admission, size_t request_bytes);
  Status QueueAndHandle(const Call& call, size_t request_bytes, const Exchange& exchange);
  void LogCall(const Call& call, const Caller& caller, std::string_view token_name,
               const Status& status);

  Store& store_;
  const CallObserver observer_;
  CallQueue uploads_;
  CallQueue backlogs_;
  CallQueue queries_;
  CallQueue commits_;
  std::atomic<SteadyClock::time_point> last_active_ = SteadyClock::now();
  std::atomic<SteadyClock::time_point> refusal_logged_at_;
};

}  // namespace trackd
