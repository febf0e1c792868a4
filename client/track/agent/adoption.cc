#include "client/track/agent/adoption.h"

#include <unistd.h>

#include "base/environment.h"
#include "storage/formats/chunks/digest.h"

namespace trackd {

std::string AgentNameFor(const RunFolder& folder, const RunManifest& run) {
  const auto variable = [](const char* name) { return GetEnv(name).value_or(""); };
  // Anybody can list the names of sockets, and the token is part of this one.
  return "agent-" +
         UnforgeableId({ProcessId::Of(getppid()).ToString(), RealPath("/proc/self/exe").native(),
                        folder.spool().native(), EncodeManifest(Binding{"", run.destination}),
                        variable("TRACKD_TOKEN"), variable("HOME"), variable("XDG_CONFIG_HOME"),
                        variable("grpc_proxy"), variable("CUDA_VISIBLE_DEVICES")});
}

bool AskToAdopt(const std::string& agent_name, const RunFolder& run) {
  // The agent may have been stopped, and init is waiting.
  constexpr Seconds kPatience{1};
  const StatusOr<AgentConnection> agent = AgentConnection::Connect(agent_name);
  return agent.ok() && agent->Send({AgentMessage::Type::kAdopt, run.path()}) &&
         agent->Receive(kPatience).value_or(std::nullopt).has_value();
}

}  // namespace trackd
