#pragma once

#include <memory>
#include <string>

#include "server/api/call_record.h"
#include "server/core/store/store.h"
#include "server/core/upkeep/background.h"
#include "server/tls/tls_files.h"

namespace trackd {

// Serves Prometheus metrics at /metrics until it is destroyed. They name no project or experiment.
class Monitor {
 public:
  // The objects to report on, which must outlive the monitor.
  struct Subjects {
    Store& store;
    const Background& background;
    const TlsFiles* tls = nullptr;
  };

  // `address` is HOST:PORT, where port 0 picks a free one.
  static StatusOr<std::unique_ptr<Monitor>> Start(const std::string& address, Subjects subjects);
  virtual ~Monitor() = default;

  // Includes the port that was picked.
  virtual std::string address() const = 0;

  // Thread-safe.
  virtual void Count(const CallRecord& call) = 0;
};

}  // namespace trackd
