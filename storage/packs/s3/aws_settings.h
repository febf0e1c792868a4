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
  // Set only for temporary credentials.
  std::string session_token;
};

// Looks for credentials again each minute, since they are rotated. Thread-safe.
class AwsCredentialSource {
 public:
  // With `ask_instance`, it asks the instance metadata service if it finds no other credentials.
  explicit AwsCredentialSource(bool ask_instance) : ask_instance_(ask_instance) {}

  // If it finds no credentials, it keeps returning the last ones that it found.
  StatusOr<AwsCredentials> Get();
  // Makes the next Get look for credentials again.
  void Doubt();

 private:
  const bool ask_instance_;
  std::mutex mutex_;
  std::optional<AwsCredentials> found_;
  SteadyClock::time_point good_until_;
};

}  // namespace trackd
