#include "base/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace trackd {
namespace {

bool IsHost(std::string_view host) {
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const std::string_view marks = bracketed ? ":.%" : ".-_";
  return !host.empty() && std::ranges::all_of(host, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           marks.find(c) != std::string_view::npos;
  });
}

}  // namespace

bool IsLocalAddress(std::string_view address) {
  if (address.starts_with("unix:")) return true;
  std::string host(address.substr(0, address.rfind(':')));
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return false;
  bool local = true;
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    local &=
        one->ai_family == AF_INET
            ? ntohl(reinterpret_cast<const sockaddr_in*>(one->ai_addr)->sin_addr.s_addr) >> 24 ==
                  IN_LOOPBACKNET
            : IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(one->ai_addr)->sin6_addr);
  }
  freeaddrinfo(found);
  return local;
}

Status CheckAddress(std::string_view what, std::string_view address) {
  if (address.starts_with("unix:") && address != "unix:") return OkStatus();
  const size_t colon = address.rfind(':');
  if (colon != std::string_view::npos && IsHost(address.substr(0, colon)) &&
      ParseNumber<uint16_t>(address.substr(colon + 1))) {
    return OkStatus();
  }
  return Invalid("{} is {}, which is not an address; write HOST:PORT, such as {}, or unix:PATH",
                 what, Quoted(address), kDefaultAddress);
}

std::string HostName() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

}  // namespace trackd
