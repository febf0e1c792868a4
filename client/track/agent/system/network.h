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

// Those of this process's network namespace. None if the kernel does not tell.
std::vector<NetworkDevice> ListNetworkDevices();

// Those through which bytes leave the machine or the container. A byte passes only one of them,
// whatever bridges, bonds, VLANs and tunnels it passes before.
std::vector<NetworkDevice> OutermostDevices(const std::vector<NetworkDevice>& devices);

}  // namespace trackd
