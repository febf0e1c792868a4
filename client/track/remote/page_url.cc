#include "client/track/remote/page_url.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace trackd {

std::string ReachablePageUrl(std::string_view page_url, const Destination& destination) {
  const bool is_plain = std::ranges::all_of(page_url, [](char c) {
    return absl::ascii_isalnum(c) ||
           std::string_view(":/[]-._~@%").find(c) != std::string_view::npos;
  });
  if (!is_plain || !(page_url.starts_with("http://") || page_url.starts_with("https://")))
    return "";
  std::string url(page_url);
  const size_t host = url.find("//") + 2;
  for (const std::string_view any : {"0.0.0.0:", "[::]:"}) {
    if (!page_url.substr(host).starts_with(any)) continue;
    const std::vector<std::string> replicas = destination.Replicas();
    const bool is_local = replicas.empty() || replicas.front().starts_with("unix:");
    url.replace(host, any.size() - 1,
                is_local ? "localhost" : replicas.front().substr(0, replicas.front().rfind(':')));
  }
  return url;
}

}  // namespace trackd
