#pragma once

#include <memory>

#include "base/clock.h"
#include "client/common/idle_place.h"
#include "client/library/helper/channel.h"
#include "client/library/helper/protocol.h"
#include "client/library/warnings.h"

namespace trackd {

// How long a call may go without progress before it fails as Unavailable.
struct Patience {
  Seconds limit = Seconds::max();
  // Whether to try again during that time when the server cannot be reached.
  bool retries = false;
};

// The library's connection to its helper processes. The first call starts a helper, and more start
// only when calls overlap. A process keeps only a few idle helpers, however many links it has. It
// takes no lock, so any thread and any forked child may use it.
class HelperLink : public std::enable_shared_from_this<HelperLink> {
 public:
  // Resolves the server, the project and the program. An error names the setting and the remedy.
  static StatusOr<std::shared_ptr<HelperLink>> Create(ConnectOptions options);

  // Only the callbacks and `track_program` in `options` are used.
  HelperLink(HelperSetup setup, ConnectOptions options)
      : setup_(std::move(setup)), options_(std::move(options)), warnings_(options_.on_warning) {}
  HelperLink(const HelperLink&) = delete;
  HelperLink& operator=(const HelperLink&) = delete;
  ~HelperLink() = default;

  // Lets its idle helpers exit. A later call starts a new one.
  void Rest() { idle_.Clear(); }

  // Experiments and checkpoints in the answer make their own calls through this link.
  template <typename Request>
  StatusOr<typename Request::Answer> Call(Request request, Patience patience = {}) {
    ASSIGN_OR_RETURN(HelperAnswer any, Ask(std::move(request), patience));
    auto* answer = std::get_if<typename Request::Answer>(&any);
    if (answer == nullptr) return Damaged("`track` and this library are of different releases");
    Adopt(*answer);
    return std::move(*answer);
  }

 private:
  static constexpr size_t kMostIdle = 4;

  // The furthest that any attempt at a request has got, and the time since then.
  struct Headway {
    int64_t bytes = 0;
    Stopwatch since;
  };

  StatusOr<HelperAnswer> Ask(const HelperRequest& request, Patience patience);
  StatusOr<HelperAnswer> AskOnce(const HelperRequest& request, Seconds limit, Headway& headway);
  StatusOr<std::unique_ptr<HelperChannel>> Start(Seconds limit) const;
  // Returns the event that ends the request. An error means that the connection failed. A failed
  // request is an event.
  StatusOr<HelperEvent> Exchange(HelperChannel& channel, const HelperRequest& request,
                                 Seconds limit, Headway& headway) const;
  // DeadlineExceeded: nothing came within `limit`.
  template <typename Message>
  StatusOr<Message> Receive(HelperChannel& channel, Seconds limit) const;
  bool IsInterrupted() const { return options_.interrupted && options_.interrupted(); }

  template <typename T>
  void Adopt(T& answer) {
    if constexpr (requires { answer.helper_; }) {
      answer.helper_ = shared_from_this();
    } else if constexpr (requires { answer.front().helper_; }) {
      for (auto& item : answer) Adopt(item);
    } else if constexpr (requires { answer.checkpoint; }) {
      if (answer.checkpoint) Adopt(*answer.checkpoint);
    }
  }

  const HelperSetup setup_;
  const ConnectOptions options_;
  const Warnings warnings_;
  IdlePlace<HelperChannel, kMostIdle> idle_;
};

}  // namespace trackd
