#include "client/track/transfer/keepsake.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/id.h"
#include "base/secrets/blanking.h"
#include "client/track/delivery/log_folder_sender.h"
#include "client/track/importers/keepsake_files.h"
#include "client/track/importers/tar_archive.h"
#include "client/track/remote/blob_upload.h"
#include "client/track/transfer/import_writer.h"

namespace trackd {
namespace {

constexpr int kKnownVersion = 1;
// As Keepsake shows ids.
constexpr size_t kShortIdDigits = 7;
constexpr size_t kIdDigits = 32;
constexpr int kCheckpointsPerRequest = 500;

class KeepsakeImport {
 public:
  KeepsakeImport(Remote& remote, const Path& repository, const keepsake::Experiment& described,
                 const ImportWriter& writer, Reporter& reporter)
      : remote_(remote),
        repository_(repository),
        described_(described),
        writer_(writer),
        reporter_(reporter) {}

  Status AddProvenance() {
    v1::Provenance provenance = described_.provenance;
    provenance.set_writer_id(writer_.id());
    return CommitWithArchive(provenance, *provenance.mutable_code(), "experiments", described_);
  }

  // Returns the time of the last.
  StatusOr<double> AddCheckpoints() {
    if (described_.checkpoints_without_id > 0) {
      reporter_.Loss(fmt::format("{} of the checkpoints of {} have no valid id, and are left out",
                                 described_.checkpoints_without_id, writer_.experiment().name()));
    }
    const bool keeps_ids = described_.id.starts_with(writer_.experiment().id());
    std::vector<v1::Checkpoint> all;
    for (const keepsake::Checkpoint& given : described_.checkpoints) {
      v1::Checkpoint& checkpoint = all.emplace_back(given.info);
      const std::string id = given.id.substr(0, kIdDigits);
      checkpoint.set_id(keeps_ids ? id : DerivedId({id, writer_.id()}));
      checkpoint.set_writer_id(writer_.id());
      RETURN_IF_ERROR(
          CommitWithArchive(checkpoint, *checkpoint.mutable_tree(), "checkpoints", given));
    }
    for (size_t first = 0; first < all.size(); first += kCheckpointsPerRequest) {
      RETURN_IF_ERROR(AddSeries(std::span(all).subspan(
          first, std::min<size_t>(kCheckpointsPerRequest, all.size() - first))));
    }
    return all.empty() ? 0 : all.back().created_at();
  }

  // What trackd has no place for is still there to be read.
  Status KeepOriginal(std::string_view json) {
    ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
    RETURN_IF_ERROR(ReplaceFile(folder.path() / "keepsake.json", json, Durability::kProcess));
    if (!described_.other_metrics.empty()) {
      reporter_.Warn(fmt::format(
          "{} has metrics that are not numbers ({}); they are only in its log file keepsake.json",
          writer_.experiment().name(), fmt::join(described_.other_metrics, ", ")));
    }
    return SendFinishedFolder(folder.path(), {remote_, reporter_, writer_.id()});
  }

 private:
  Status CommitWithArchive(const auto& message, v1::Blob& tree, const char* kind,
                           const auto& given) {
    const Path archive = repository_ / kind / (given.id + ".tar.gz");
    return UploadUntilCommitted(
        remote_, writer_.experiment().project(), reporter_,
        [&](BlobUpload& upload) -> StatusOr<bool> {
          if (!given.has_archive) return upload.Commit(message);
          if (IsGone(archive)) {
            // Keepsake still lists what it has removed.
            reporter_.Warn(fmt::format(
                "{} is missing, so the files in it are left out; its metrics are kept as curves",
                archive.native()));
            return true;
          }
          const StatusOr<std::string> listing =
              ReadTarArchive(archive, [&](MemberReader read) { return upload.AddStream(read); });
          if (absl::IsDataLoss(listing.status())) {
            // Not committed without its files, so that a later import can still add it whole.
            reporter_.Loss(Message(listing.status()));
            return true;
          }
          RETURN_IF_ERROR(listing.status());
          ASSIGN_OR_RETURN(tree, upload.AddBytes(*listing));
          return upload.Commit(message);
        });
  }

  // A checkpoint's place in the list is the position of its points.
  Status AddSeries(std::span<const v1::Checkpoint> checkpoints) {
    std::map<std::string, v1::SeriesPoints> by_tag;
    for (const v1::Checkpoint& checkpoint : checkpoints) {
      for (const auto& [tag, value] : checkpoint.metrics()) {
        v1::SeriesPoints& series = by_tag[tag];
        series.set_tag(tag);
        series.add_positions(checkpoint.sequence());
        series.mutable_points()->add_steps(checkpoint.step());
        series.mutable_points()->add_wall_times(checkpoint.created_at());
        series.mutable_points()->add_values(value);
      }
    }
    v1::AppendPointsRequest request;
    request.set_writer_id(writer_.id());
    request.set_begin(checkpoints.front().sequence() - 1);
    request.set_end(checkpoints.back().sequence());
    for (auto& [tag, series] : by_tag) *request.add_series() = std::move(series);
    ASSIGN_OR_RETURN(const v1::AppendPointsResponse response, remote_.AppendPoints(request));
    reporter_.Pass(response.notices());
    return OkStatus();
  }

  Remote& remote_;
  const Path& repository_;
  const keepsake::Experiment& described_;
  const ImportWriter& writer_;
  Reporter& reporter_;
};

}  // namespace

std::optional<Path> FindKeepsakeRepository(const Path& folder) {
  for (const Path& candidate : {folder, folder / ".keepsake"}) {
    if (Exists(candidate / "metadata/experiments")) return candidate;
  }
  return std::nullopt;
}

StatusOr<std::vector<Path>> ListKeepsakeExperiments(const Path& repository) {
  const int64_t version =
      keepsake::ParseVersion(ReadTextFile(repository / "repository.json").value_or(""));
  if (version > kKnownVersion)
    return NewerFormat("the Keepsake repository", version, kKnownVersion);
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   ListDirectory(repository / "metadata/experiments"));
  std::vector<Path> files;
  for (const std::string& name : names) {
    if (name.ends_with(".json") && !name.starts_with('.'))
      files.push_back(repository / "metadata/experiments" / name);
  }
  return files;
}

StatusOr<v1::Experiment> ImportKeepsakeExperiment(Remote& remote, const Path& repository,
                                                  const Path& file, const std::string& project,
                                                  const std::string& name_prefix,
                                                  Reporter& reporter) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(file));
  const std::string blanked = Blanker().Json("", text);
  const std::optional<keepsake::Experiment> described = keepsake::ParseExperiment(blanked);
  if (!described) return Damaged("{} is not the JSON that Keepsake writes", file.native());
  const std::string& id = described->id;
  v1::OpenWriterRequest request;
  v1::Experiment& experiment = *request.mutable_experiment() = described->info;
  experiment.set_id(id.substr(0, kIdDigits));
  experiment.set_project(project);
  experiment.set_name(name_prefix + id.substr(0, kShortIdDigits));
  *request.mutable_writer() = described->writer;
  ASSIGN_OR_RETURN(ImportWriter writer, ImportWriter::Open(remote, request, reporter));

  KeepsakeImport parts(remote, repository, *described, writer, reporter);
  RETURN_IF_ERROR(parts.AddProvenance());
  ASSIGN_OR_RETURN(const double last_saved_at, parts.AddCheckpoints());
  RETURN_IF_ERROR(parts.KeepOriginal(blanked));
  // Keepsake does not record how an experiment ended: a plain exit leaves its heartbeat, as a crash
  // does.
  const double last_beat = keepsake::ParseLastHeartbeat(
      ReadTextFile(repository / "metadata/heartbeats" / (id + ".json")).value_or(""));
  RETURN_IF_ERROR(writer.End(v1::STATUS_FINISHED, std::max(last_saved_at, last_beat)));
  return writer.experiment();
}

}  // namespace trackd
