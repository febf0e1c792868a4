#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace trackd {

// A private certificate authority: ca.crt and ca.key in a folder, beside what it has issued.

struct CertificateRequest {
  // Of the files, <name>.crt and <name>.key.
  std::string name;
  // A server's names and addresses. With none, the certificate is a client's.
  std::vector<std::string> hosts;
  int days = 0;
};

// Creates the folder and the authority if need be. A key that is there is kept, so that renewing
// changes only one file.
Status IssueCertificate(const Path& folder, const CertificateRequest& request);

}  // namespace trackd
