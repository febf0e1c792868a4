#include "client/cli/parts/keepsake.h"

#include <absl/time/time.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "client/agent/log_file_sender.h"
#include "client/agent/log_folder_sender.h"
#include "client/cli/parts/import_writer.h"
#include "client/cli/parts/tar_upload.h"
#include "client/remote/blob_upload.h"
#include "storage/base/id.h"
#include "storage/base/names.h"
#include "storage/base/text.h"
#include "trackd/param.h"

namespace trackd {
namespace {

using nlohmann::json;

constexpr int kKnownVersion = 1;
constexpr int kMaxDepth = 64;
// As Keepsake shows ids.
constexpr size_t kShortIdDigits = 7;
constexpr size_t kIdDigits = 32;
constexpr int kCheckpointsPerRequest = 500;

// Null if it is missing.
const json& Member(const json& object, const char* name) {
  static const json kNull;
  return object.is_object() && object.contains(name) ? object.at(name) : kNull;
}

std::string TextOf(const json& value) { return value.is_string() ? value.get<std::string>() : ""; }

bool IsKeepsakeId(const std::string& id) {
  return IsId(id.substr(0, kIdDigits)) &&
         id.find_first_not_of("0123456789abcdef") == std::string::npos;
}

double TimeOf(const json& value) {
  absl::Time time;
  return absl::ParseTime(absl::RFC3339_full, TextOf(value), &time, nullptr) &&
                 time > absl::UnixEpoch() && time < absl::InfiniteFuture()
             ? absl::ToDoubleSeconds(time - absl::UnixEpoch())
             : 0;
}

std::optional<double> NumberOf(const json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  static const std::map<std::string, double> kNamed = {
      {"[NaN]", NAN}, {"[+Infinity]", HUGE_VAL}, {"[-Infinity]", -HUGE_VAL}};
  const auto named = kNamed.find(TextOf(value));
  return named == kNamed.end() ? std::nullopt : std::optional(named->second);
}

std::string ParamOf(const json& value) {
  if (value == "None" || value == "null") return "null";
  return value.is_string() && NumberOf(value) ? Param(*NumberOf(value)).json() : value.dump();
}

StatusOr<json> ReadJson(const Path& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(file));
  bool too_deep = false;
  json parsed = json::parse(
      text, [&](int depth, json::parse_event_t, json&) { return !(too_deep |= depth > kMaxDepth); },
      /*allow_exceptions=*/false);
  if (too_deep || !parsed.is_object())
    return Damaged("{} is not the JSON that Keepsake writes", file.native());
  return parsed;
}

class KeepsakeImport {
 public:
  KeepsakeImport(Remote& remote, const Path& repository, const json& described,
                 const ImportWriter& writer, Reporter& reporter)
      : remote_(remote),
        repository_(repository),
        described_(described),
        writer_(writer),
        reporter_(reporter) {}

  Status AddProvenance() {
    v1::Provenance provenance;
    provenance.set_writer_id(writer_.id());
    for (const auto& [name, version] : Member(described_, "python_packages").items())
      (*provenance.mutable_packages())[name] = TextOf(version);
    if (const std::string python = TextOf(Member(described_, "python_version")); !python.empty())
      (*provenance.mutable_packages())["python"] = python;
    return CommitWithArchive(provenance, *provenance.mutable_code(), "experiments", described_);
  }

  // Returns the time of the last.
  StatusOr<double> AddCheckpoints() {
    std::vector<v1::Checkpoint> all;
    for (const json& given : Member(described_, "checkpoints")) {
      if (!IsKeepsakeId(TextOf(Member(given, "id")))) {
        reporter_.Loss(fmt::format("a checkpoint of {} has no valid id, and is left out",
                                   writer_.experiment().name()));
        continue;
      }
      v1::Checkpoint& checkpoint = all.emplace_back(ToCheckpoint(given, std::ssize(all) + 1));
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
  Status KeepOriginal(const Path& file) {
    ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
    if (symlink(file.c_str(), (folder.path() / "keepsake.json").c_str()) != 0)
      return FileError("link to", file, errno);
    LogFolderSender sender({folder.path()}, [](const Path&) { return false; });
    sender.Look(Urgency::kFinal);
    LogTarget target{remote_, reporter_, writer_.id()};
    if (!other_metrics_.empty()) {
      reporter_.Warn(fmt::format(
          "{} has metrics that are no numbers ({}); they are only in its log file keepsake.json",
          writer_.experiment().name(), fmt::join(other_metrics_, ", ")));
    }
    return sender.Send(target, Urgency::kFinal);
  }

 private:
  v1::Checkpoint ToCheckpoint(const json& given, int64_t sequence) {
    v1::Checkpoint checkpoint;
    const std::string id = TextOf(Member(given, "id")).substr(0, kIdDigits);
    const bool keeps_ids = TextOf(Member(described_, "id")).starts_with(writer_.experiment().id());
    checkpoint.set_id(keeps_ids ? id : DerivedId({id, writer_.id()}));
    checkpoint.set_writer_id(writer_.id());
    checkpoint.set_sequence(sequence);
    checkpoint.set_step(Member(given, "step").is_number_integer()
                            ? Member(given, "step").get<int64_t>()
                            : sequence - 1);
    checkpoint.set_created_at(TimeOf(Member(given, "created")));
    for (const auto& [name, value] : Member(given, "metrics").items()) {
      const std::optional<double> number = NumberOf(value);
      if (number && CheckTag("metric", name).ok()) {
        (*checkpoint.mutable_metrics())[name] = *number;
      } else if (ParamOf(value) != "null") {
        other_metrics_.insert(Quoted(name));
      }
    }
    const json& primary = Member(given, "primary_metric");
    if (CheckTag("metric", TextOf(Member(primary, "name"))).ok())
      checkpoint.set_primary_metric(TextOf(Member(primary, "name")));
    checkpoint.set_maximize(Member(primary, "goal") == "maximize");
    return checkpoint;
  }

  template <typename Committed>
  Status CommitWithArchive(const Committed& message, v1::Blob& tree, const char* kind,
                           const json& given) {
    const Path archive = repository_ / kind / (TextOf(Member(given, "id")) + ".tar.gz");
    return UploadUntilCommitted(
        remote_, writer_.experiment().project(), reporter_,
        [&](BlobUpload& upload) -> StatusOr<bool> {
          if (TextOf(Member(given, "path")).empty()) return upload.Commit(message);
          if (IsGone(archive)) {
            // Keepsake still lists what it has removed.
            reporter_.Warn(
                fmt::format("{} is missing, so that is left out; its metrics are kept as curves",
                            archive.native()));
            return true;
          }
          StatusOr<v1::Blob> added = AddTarArchive(upload, archive);
          if (absl::IsDataLoss(added.status())) {
            // Not committed without its files, so that a later import can
            // still add it whole.
            reporter_.Loss(Message(added.status()));
            return true;
          }
          ASSIGN_OR_RETURN(tree, std::move(added));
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
  const json& described_;
  const ImportWriter& writer_;
  Reporter& reporter_;
  std::set<std::string> other_metrics_;
};

}  // namespace

std::optional<Path> FindKeepsakeRepository(const Path& folder) {
  for (const Path& candidate : {folder, folder / ".keepsake"}) {
    if (Exists(candidate / "metadata/experiments")) return candidate;
  }
  return std::nullopt;
}

StatusOr<std::vector<Path>> ListKeepsakeExperiments(const Path& repository) {
  const json version = Member(ReadJson(repository / "repository.json").value_or(json()), "version");
  if (version.is_number() && version > kKnownVersion)
    return NewerFormat("the Keepsake repository", version.get<int64_t>(), kKnownVersion);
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
  ASSIGN_OR_RETURN(const json described, ReadJson(file));
  const std::string id = TextOf(Member(described, "id"));
  if (!IsKeepsakeId(id)) return Damaged("{} has no valid id", file.native());
  v1::OpenWriterRequest request;
  v1::Experiment& experiment = *request.mutable_experiment();
  experiment.set_id(id.substr(0, kIdDigits));
  experiment.set_project(project);
  experiment.set_name(name_prefix + id.substr(0, kShortIdDigits));
  for (const auto& [name, value] : Member(described, "params").items())
    (*experiment.mutable_params())[name] = ParamOf(value);
  v1::Writer& given = *request.mutable_writer();
  given.set_host(TextOf(Member(described, "host")));
  given.set_user(TextOf(Member(described, "user")));
  given.set_command(TextOf(Member(described, "command")));
  given.set_started_at(TimeOf(Member(described, "created")));
  ASSIGN_OR_RETURN(ImportWriter writer, ImportWriter::Open(remote, request, reporter));

  KeepsakeImport parts(remote, repository, described, writer, reporter);
  RETURN_IF_ERROR(parts.AddProvenance());
  ASSIGN_OR_RETURN(const double last_saved_at, parts.AddCheckpoints());
  RETURN_IF_ERROR(parts.KeepOriginal(file));
  // Keepsake does not record how an experiment ended: a plain exit leaves its heartbeat, as a crash
  // does.
  const double last_beat =
      TimeOf(Member(ReadJson(repository / "metadata/heartbeats" / (id + ".json")).value_or(json()),
                    "last_heartbeat"));
  RETURN_IF_ERROR(writer.End(v1::STATUS_FINISHED, std::max(last_saved_at, last_beat)));
  return writer.experiment();
}

}  // namespace trackd
