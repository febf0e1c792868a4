#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/file.h"

namespace trackd {

// The server's certificate and key, and the authority for client certificates. The listeners use
// copies in memory, which change only when the files are complete and match each other. A renewal
// that is half done or wrong therefore does not interrupt the server.
class TlsFiles {
 public:
  struct Paths {
    std::string certificate;
    std::string key;
    // Empty if clients need no certificate.
    std::string client_authority;
  };

  // An error names the file and the remedy.
  static StatusOr<std::unique_ptr<TlsFiles>> Open(Paths paths);

  // Reloads the files if they have changed, and logs that or the reason for a failure. Only one
  // thread may call it at a time.
  void Refresh();

  // The path of the copy that holds the key and the certificates.
  std::string identity_path() const;
  // Empty if there is none.
  std::string client_authority_path() const;

  // When the certificate in use expires. Thread-safe.
  double expires_at() const { return expires_at_; }
  // Rises whenever the copies change. Thread-safe.
  int64_t version() const { return version_; }

 private:
  explicit TlsFiles(Paths paths) : paths_(std::move(paths)) {}

  // Returns whether there was a change.
  StatusOr<bool> Load();

  const Paths paths_;
  std::string loaded_;
  Descriptor identity_;
  Descriptor client_authority_;
  std::atomic<double> expires_at_ = 0;
  std::atomic<int64_t> version_ = 0;
  Status last_;
};

}  // namespace trackd
