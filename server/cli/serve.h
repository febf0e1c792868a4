#pragma once

#include <string>

#include "base/address.h"
#include "server/core/store/store.h"
#include "server/tls/tls_files.h"
#include "storage/export/selection.h"

namespace trackd {

// Each field holds the value of the flag with the same name.
struct ServeOptions {
  std::string listen{kDefaultAddress};
  TlsFiles::Paths tls;
  bool insecure = false;
  std::string metrics;
  std::string web;
  std::string web_url;
  bool embedded = false;
  double exit_when_idle = 0;
  Selection exported;
};

// Serves until SIGTERM or SIGINT. Call it before any thread starts.
Status Serve(const Store::Options& where, const ServeOptions& options);

}  // namespace trackd
