// What the standard AWS_* variables, ~/.aws/credentials and ~/.aws/config say, in that order.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/status.h"

namespace trackd {

struct AwsSettings {
  std::string region;
  // Both may be empty.
  std::string endpoint;
  std::string authorities_file;
};
StatusOr<AwsSettings> FindAwsSettings();

struct AwsCredentials {
  std::string key_id;
  std::string secret;
  // Only of temporary ones.
  std::string session_token;
};

// Looks for credentials again each minute, since they are rotated. Thread-safe.
class AwsCredentialSource {
 public:
  // `ask_instance` lets it turn to the instance metadata service where there are no others.
  explicit AwsCredentialSource(bool ask_instance) : ask_instance_(ask_instance) {}

  // Keeps to the last ones while it finds none.
  StatusOr<AwsCredentials> Get();
  // Has the next Get look again.
  void Doubt();

 private:
  const bool ask_instance_;
  std::mutex mutex_;
  std::optional<AwsCredentials> found_;
  SteadyClock::time_point good_until_;
};

}  // namespace trackd
