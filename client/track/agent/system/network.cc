// The devices come from the kernel's routing socket: /proc does not tell how they are stacked, and
// /sys may show those of another namespace.
#include "client/track/agent/system/network.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <map>

#include "base/file.h"
#include "base/text.h"

namespace trackd {
namespace {

// What `bytes` lacks is zero.
template <typename T>
T StructAt(std::string_view bytes) {
  T value{};
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

// What follows a part of `size` bytes and its padding.
std::string_view Behind(std::string_view bytes, size_t size) {
  return bytes.substr(std::min<size_t>(NLMSG_ALIGN(size), bytes.size()));
}

// The payloads by their types.
std::map<int, std::string_view> AttributesIn(std::string_view bytes) {
  std::map<int, std::string_view> attributes;
  for (rtattr header{}; (header = StructAt<rtattr>(bytes)).rta_len >= sizeof header;
       bytes = Behind(bytes, header.rta_len)) {
    attributes[header.rta_type & NLA_TYPE_MASK] =
        Behind(bytes.substr(0, header.rta_len), sizeof header);
  }
  return attributes;
}

NetworkDevice ParseDevice(std::string_view message) {
  const auto link = StructAt<ifinfomsg>(message);
  std::map<int, std::string_view> attributes = AttributesIn(Behind(message, sizeof link));
  const std::string_view kind = AttributesIn(attributes[IFLA_LINKINFO])[IFLA_INFO_KIND];
  const auto counters = StructAt<rtnl_link_stats64>(attributes[IFLA_STATS64]);
  const int lower = StructAt<int>(attributes[IFLA_LINK]);
  const bool crosses = attributes.contains(IFLA_LINK_NETNSID);
  return {.index = link.ifi_index,
          .kind = std::string(kind.substr(0, kind.find('\0'))),
          .master = StructAt<int>(attributes[IFLA_MASTER]),
          .is_loopback = (link.ifi_flags & IFF_LOOPBACK) != 0,
          .is_up = (link.ifi_flags & IFF_UP) != 0,
          .is_stacked = !crosses && lower != 0 && lower != link.ifi_index,
          .crosses_namespaces = crosses,
          .received_bytes = counters.rx_bytes,
          .sent_bytes = counters.tx_bytes};
}

void MarkDefaultRoutes(std::vector<NetworkDevice>& devices) {
  constexpr size_t kMask = 7;
  const std::string routes = ReadFile("/proc/self/net/route").value_or("");
  for (const std::string_view route : Split(routes, '\n')) {
    const std::vector<std::string_view> fields = Split(route, '\t');
    if (fields.size() <= kMask || fields[kMask] != "00000000") continue;
    const auto index = static_cast<int>(if_nametoindex(std::string(fields[0]).c_str()));
    for (NetworkDevice& device : devices) device.has_default_route |= device.index == index;
  }
}

}  // namespace

std::vector<NetworkDevice> ListNetworkDevices() {
  const Descriptor kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  struct Request {
    nlmsghdr header;
    ifinfomsg link;
  };
  const Request request{.header = {.nlmsg_len = sizeof(Request),
                                   .nlmsg_type = RTM_GETLINK,
                                   .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP}};
  if (send(kernel.get(), &request, sizeof request, 0) < 0) return {};
  std::vector<NetworkDevice> devices;
  for (std::string buffer(64 << 10, '\0');;) {
    const ssize_t size = TEMP_FAILURE_RETRY(recv(kernel.get(), buffer.data(), buffer.size(), 0));
    if (size <= 0) return {};
    for (std::string_view rest(buffer.data(), size); !rest.empty();) {
      const auto header = StructAt<nlmsghdr>(rest);
      if (header.nlmsg_type == NLMSG_DONE) {
        MarkDefaultRoutes(devices);
        return devices;
      }
      if (header.nlmsg_type != RTM_NEWLINK || header.nlmsg_len < sizeof header) return {};
      devices.push_back(ParseDevice(Behind(rest.substr(0, header.nlmsg_len), sizeof header)));
      rest = Behind(rest, header.nlmsg_len);
    }
  }
}

std::vector<NetworkDevice> OutermostDevices(const std::vector<NetworkDevice>& devices) {
  const auto those_that = [&](const auto& fits) {
    std::vector<NetworkDevice> chosen;
    std::ranges::copy_if(devices, std::back_inserter(chosen), [&](const NetworkDevice& device) {
      return device.is_up && !device.is_loopback && fits(device) &&
             std::ranges::count(devices, device.index, &NetworkDevice::master) == 0;
    });
    return chosen;
  };
  // On a host, the devices that cross namespaces lead inward, to its containers.
  const bool is_container = std::ranges::any_of(devices, [](const NetworkDevice& device) {
    return device.has_default_route && device.crosses_namespaces;
  });
  std::vector<NetworkDevice> chosen = those_that([&](const NetworkDevice& device) {
    const bool is_hardware = (device.kind.empty() && !device.is_stacked) || device.kind == "ipoib";
    return is_hardware || (is_container && device.crosses_namespaces && device.master == 0);
  });
  if (chosen.empty())
    chosen = those_that([](const NetworkDevice& device) { return device.crosses_namespaces; });
  // A container without root has its network from a program, through such a device.
  if (chosen.empty())
    chosen = those_that([](const NetworkDevice& device) { return device.kind == "tun"; });
  return chosen;
}

}  // namespace trackd
