#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/clock.h"
#include "server/api/api.h"
#include "server/api/page.h"
#include "server/http/http_server.h"
#include "server/http/site/site.h"

namespace trackd {

// Serves the web page: always if the server has --web, and on request if it is embedded.
class PageServer final : public Page {
 public:
  struct Options {
    // The values of --web and --web-url.
    std::string address;
    std::string public_url;
    bool on_request = false;
  };

  // `store` and `tls`, which may be null, must outlive it.
  PageServer(Options options, Store& store, const TlsFiles* tls)
      : options_(std::move(options)), store_(store), tls_(tls) {}

  // Call Stop before `api` is destroyed.
  Status Start(Api& api);
  void Stop();

  // Closes a page that was opened on request, if nobody has asked for it lately.
  void CloseIfUnwanted();

  // Includes the port that was picked. Empty while it does not listen.
  std::string address() const;

  std::string url() const override;
  StatusOr<std::string> Open(const v1::OpenPageRequest& request) override;

 private:
  Status Listen(const std::string& address);
  std::string UrlWhileLocked() const;

  const Options options_;
  Store& store_;
  const TlsFiles* const tls_;
  PublicUrl public_url_;
  std::optional<Site> site_;

  // Never held while a server is destroyed, since its workers take it.
  mutable std::mutex mutex_;
  std::unique_ptr<HttpServer> server_;
  Stopwatch since_wanted_;
  bool is_stopped_ = false;
};

}  // namespace trackd
