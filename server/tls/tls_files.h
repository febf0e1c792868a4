#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/file.h"

namespace trackd {

// The server's certificate and key, and the authority of its clients. gRPC watches copies in
// memory, which change only when the files are whole and fit together. So a renewal that is half
// done, or wrong, stops nothing.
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

  // Takes up files that have changed, and logs that, or why not. One thread at a time.
  void Refresh();

  // Has the key and the certificates.
  std::string identity_path() const;
  // Empty if there is none.
  std::string client_authority_path() const;

  // Of the certificate in use. Thread-safe.
  double expires_at() const { return expires_at_; }

 private:
  explicit TlsFiles(Paths paths) : paths_(std::move(paths)) {}

  // Returns whether there was a change.
  StatusOr<bool> Load();

  const Paths paths_;
  std::string loaded_;
  Descriptor identity_;
  Descriptor client_authority_;
  std::atomic<double> expires_at_ = 0;
  Status last_;
};

}  // namespace trackd
