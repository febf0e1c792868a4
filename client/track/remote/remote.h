#pragma once

#include <functional>
#include <memory>

#include "client/common/settings.h"
#include "client/track/remote/credentials.h"
#include "client/track/remote/embedded.h"
#include "client/track/remote/request_sizer.h"
#include "proto/calls.h"
#include "storage/export/feed.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// A client for the API in service.proto. Each call has a deadline. A call is retried only while the
// server says that it is busy, or on the next of several replicas. Unavailable means that no server
// answered. The embedded server is started when it is needed. Thread-safe.
class Remote final : public Feed {
 public:
  // Connects at the first call, with `credentials` or else with those that FindCredentials gives.
  explicit Remote(Destination destination, std::optional<Credentials> credentials = std::nullopt);
  // Shares the connection of `other`, but starts the embedded server only as `start` says.
  Remote(const Remote& other, EmbeddedStart start);
  ~Remote() override;

  const Destination& destination() const;

  // `waiting` will be called whenever the server says that it is busy, during the first two minutes
  // of each call. Set it before making any call.
  void OnBusy(std::function<void()> waiting);

  // For callers that transfer a lot of data, and can choose the size of their requests.
  RequestSizer& uploads() { return uploads_; }
  RequestSizer& downloads() { return downloads_; }

  // NOLINTBEGIN(modernize-use-override): only some are the Feed's.
#define TRACKD_DECLARE(Name) StatusOr<v1::Name##Response> Name(const v1::Name##Request& request);
  TRACKD_UNARY_CALLS(TRACKD_DECLARE)
#undef TRACKD_DECLARE
  // NOLINTEND(modernize-use-override)

  // Merges all pieces of the stream into one response.
  StatusOr<v1::ReadScalarsResponse> ReadScalars(const v1::ReadScalarsRequest& request);

 private:
  class Connection;
  const std::shared_ptr<Connection> connection_;
  const EmbeddedStart embedded_start_ = EmbeddedStart::kWhenNeeded;
  RequestSizer uploads_;
  RequestSizer downloads_;
};

}  // namespace trackd
