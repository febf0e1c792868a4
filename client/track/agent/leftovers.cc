#include "client/track/agent/leftovers.h"

#include <algorithm>
#include <vector>

#include "client/spool/agent_socket.h"
#include "client/track/delivery/delivery.h"

namespace trackd {
namespace {

bool IsAbandonedHere(const RunFolder& run) {
  const auto is_gone = [&](const std::string& id) {
    const auto writer = LoadManifest<WriterManifest>(run.writer(id).manifest());
    return writer.ok() && (writer->host == HostName() || writer->process.IsOfThisBoot()) &&
           CheckLiveness(writer->process) != Liveness::kAlive;
  };
  const StatusOr<std::vector<std::string>> writers = run.ListWriters();
  return writers.ok() && !writers->empty() && std::ranges::all_of(*writers, is_gone);
}

}  // namespace

void Leftovers::Deliver() {
  RunFolder::RemoveDebris(spool_);
  // All are opened first, so that the server knows every rank that watches a shared log folder.
  std::vector<std::pair<RunFolder, RunManifest>> opened;
  for (const RunFolder& folder : RunFolder::List(spool_).value_or(std::vector<RunFolder>())) {
    const StatusOr<RunManifest> run = LoadManifest<RunManifest>(folder.manifest());
    if (run.ok() && !run->offline &&
        run->destination.Describe() == remote_.destination().Describe() &&
        IsAbandonedHere(folder) && !AgentConnection::Connect(folder).ok() &&
        Delivery(folder, *run, remote_, *this).Open().ok()) {
      opened.emplace_back(folder, *run);
    }
  }
  for (const auto& [folder, run] : opened) {
    // Of the jobs that start together, one takes each. `track status` shows what stays.
    const StatusOr<AgentListener> claim = AgentListener::Listen(folder);
    if (claim.ok()) Delivery(folder, run, remote_, *this).Settle().IgnoreError();
  }
}

}  // namespace trackd
