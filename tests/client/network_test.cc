#include "client/track/agent/system/network.h"

#include <gtest/gtest.h>

namespace trackd {
namespace {

TEST(NetworkDevices, EachByteIsCountedOnce) {
  struct Case {
    const char* name;
    std::vector<NetworkDevice> devices;
    std::vector<int> counted;
  };
  const std::vector<Case> cases = {
      {"only loopback", {{.index = 1, .is_loopback = true}}, {}},
      {"a VLAN on a bond of two cards",
       {{.index = 2, .master = 4},
        {.index = 3, .master = 4},
        {.index = 4, .kind = "bond"},
        {.index = 5, .kind = "vlan", .is_stacked = true, .has_default_route = true}},
       {2, 3}},
      {"a host with containers, a VPN and InfiniBand",
       {{.index = 2, .has_default_route = true},
        {.index = 3, .kind = "bridge"},
        {.index = 4, .kind = "veth", .master = 3, .crosses_namespaces = true},
        {.index = 5, .kind = "veth", .crosses_namespaces = true},
        {.index = 6, .kind = "tun"},
        {.index = 7, .kind = "ipoib"}},
       {2, 7}},
      {"a virtual machine's card with a faster one below it",
       {{.index = 2, .has_default_route = true}, {.index = 3, .master = 2}},
       {3}},
      {"a container with a card of its own, and containers in it",
       {{.index = 2, .kind = "veth", .crosses_namespaces = true, .has_default_route = true},
        {.index = 3},
        {.index = 4, .kind = "bridge"},
        {.index = 5, .kind = "veth", .master = 4, .crosses_namespaces = true}},
       {2, 3}},
      {"a container whose way out is a bridge's port",
       {{.index = 2, .kind = "veth", .master = 3, .crosses_namespaces = true},
        {.index = 3, .kind = "bridge", .has_default_route = true},
        {.index = 4, .is_up = false}},
       {2}},
      {"a container without root", {{.index = 2, .kind = "tun", .has_default_route = true}}, {2}},
  };
  for (const Case& one : cases) {
    std::vector<int> counted;
    for (const NetworkDevice& device : OutermostDevices(one.devices))
      counted.push_back(device.index);
    EXPECT_EQ(counted, one.counted) << one.name;
  }
}

}  // namespace
}  // namespace trackd
