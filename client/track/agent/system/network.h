// The network devices of this machine or container, and which of them to count.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace trackd {

struct NetworkDevice {
  int index = 0;
  // "bridge", "bond", "veth" and so on. Empty for most hardware.
  std::string kind;
  // The index of the bridge or bond of which it is a port, or 0.
  int master = 0;
  bool is_loopback = false;
  bool is_up = true;
  // It sends through another device of the same network namespace, as a VLAN does.
  bool is_stacked = false;
  // It leads to another network namespace: from a container to its host, or the other way.
  bool crosses_namespaces = false;
  bool has_default_route = false;
  uint64_t received_bytes = 0;
  uint64_t sent_bytes = 0;
};

// Lists the devices of this process's network namespace. Empty if the kernel does not report them.
std::vector<NetworkDevice> ListNetworkDevices();

// Returns the devices through which bytes leave the machine or the container. Each byte passes only
// one of these, even if it first passes bridges, bonds, VLANs and tunnels.
std::vector<NetworkDevice> OutermostDevices(const std::vector<NetworkDevice>& devices);

}  // namespace trackd
