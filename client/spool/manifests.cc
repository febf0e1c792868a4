#include "client/spool/manifests.h"

#include <nlohmann/json.hpp>

namespace trackd {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Destination, address, embedded_data)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProcessId, scope, pid, started)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunManifest, experiment_id, project, name, key, params,
                                   renumber_steps, job, logs_path, destination)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriterManifest, id, parent_id, rank, world_size, host, process,
                                   user, command, started_at, launch, restart_count, logs_folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckpointManifest, id, sequence, step, created_at, metrics,
                                   primary_metric, maximize)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Binding, store_id, destination)

namespace {

constexpr int64_t kVersion = 1;

}  // namespace

// MessagePack rather than JSON text, which has neither NaN nor paths that are not UTF-8.
template <typename Manifest>
Status SaveManifest(const Path& path, const Manifest& manifest) {
  nlohmann::json fields = manifest;
  fields["version"] = kVersion;
  std::string bytes;
  nlohmann::json::to_msgpack(fields, bytes);
  RETURN_IF_ERROR(CheckFileSizeLimit(path, std::ssize(bytes)));
  return ReplaceFile(path, bytes, Durability::kProcess);
}

template <typename Manifest>
StatusOr<Manifest> LoadManifest(const Path& path) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  try {
    const nlohmann::json fields = nlohmann::json::from_msgpack(bytes);
    const int64_t version = fields.at("version");
    if (version > kVersion) return NewerFormat(path.native(), version, kVersion);
    return fields.get<Manifest>();
  } catch (const nlohmann::json::exception&) {
    return Damaged("{} is damaged", path.native());
  }
}

template Status SaveManifest(const Path&, const RunManifest&);
template Status SaveManifest(const Path&, const WriterManifest&);
template Status SaveManifest(const Path&, const CheckpointManifest&);
template Status SaveManifest(const Path&, const Binding&);
template StatusOr<RunManifest> LoadManifest(const Path&);
template StatusOr<WriterManifest> LoadManifest(const Path&);
template StatusOr<CheckpointManifest> LoadManifest(const Path&);
template StatusOr<Binding> LoadManifest(const Path&);

}  // namespace trackd
