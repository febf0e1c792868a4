#pragma once

#include <atomic>
#include <memory>

#include "client/library/helper/socket.h"
#include "client/common/settings.h"
#include "client/library/warnings.h"
#include "base/clock.h"
#include "base/file.h"
#include "trackd/client.h"

namespace trackd {

// The library's side of its helper processes. One starts at the first call, and more only for calls
// that overlap. It takes no lock, so any thread and any forked child may use it.
class HelperLink {
 public:
  // Resolves the server, the project and the program. An error names the setting and the remedy.
  static StatusOr<std::shared_ptr<HelperLink>> Create(ConnectOptions options);

  // `options.track_program` and `options.project` count as they are. `home_project` is as for
  // Finder.
  HelperLink(Destination destination, ConnectOptions options, std::string home_project)
      : destination_(std::move(destination)),
        options_(std::move(options)),
        home_project_(std::move(home_project)),
        warnings_(options_.on_warning) {}
  HelperLink(const HelperLink&) = delete;
  HelperLink& operator=(const HelperLink&) = delete;
  ~HelperLink() { delete idle_.load(); }

  // Returns the answer. Unavailable also if the helper is silent for longer than `patience`.
  StatusOr<HelperMessage> Call(HelperRequest request, Seconds patience = Seconds::max());

 private:
  struct Connection {
    Descriptor socket;
    uint64_t fork_count = 0;
  };

  StatusOr<std::unique_ptr<Connection>> Start() const;
  // Returns the answer or the error. After a failure, the connection is of no more use.
  StatusOr<HelperMessage> Exchange(const Connection& connection, const HelperMessage& request,
                                   Seconds patience) const;

  const Destination destination_;
  const ConnectOptions options_;
  const std::string home_project_;
  const Warnings warnings_;
  std::atomic<Connection*> idle_ = nullptr;
};

}  // namespace trackd
