#include "client/library/writing/log_handover.h"

#include "client/spool/spool.h"

namespace trackd {

void TakeLogFolder(const Setup& setup) {
  if (!Exists(setup.run.logs_path)) return;
  for (const RunFolder& other : RunFolder::List(setup.spool).value_or(std::vector<RunFolder>())) {
    if (Exists(other.logs_taken())) continue;
    // A process that lives goes on using the folder, and will say when it ends.
    const auto writer =
        LoadManifest<WriterManifest>(other.writer(other.first_writer_id()).manifest());
    if (!writer.ok() || writer->logs_folder_id != setup.writer.logs_folder_id ||
        CheckLiveness(writer->process) == Liveness::kAlive)
      continue;
    const StatusOr<RunManifest> run = LoadManifest<RunManifest>(other.manifest());
    if (!run.ok() || MayBeOneExperiment(*run, setup.run)) continue;
    ReplaceFile(other.logs_taken(), fmt::format("{}", setup.writer.started_at),
                Durability::kProcess)
        .IgnoreError();
  }
}

}  // namespace trackd
