#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace trackd {

// A private certificate authority: ca.crt and ca.key in a folder, beside what it has issued.

struct CertificateRequest {
  // The files are named <name>.crt and <name>.key.
  std::string name;
  // A server's host names and addresses. If empty, the certificate is for a client.
  std::vector<std::string> hosts;
  int days = 0;
};

// Creates the folder and the authority if necessary. An existing key is kept, so that renewing
// changes only one file.
Status IssueCertificate(const Path& folder, const CertificateRequest& request);

}  // namespace trackd
