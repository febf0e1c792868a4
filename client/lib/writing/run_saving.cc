#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "client/common/helper_socket.h"
#include "client/lib/files/file_copy.h"
#include "client/lib/reading/answers.h"
#include "client/lib/setup/setup.h"
#include "client/lib/writing/process_writer.h"
#include "client/lib/writing/provenance.h"
#include "client/lib/writing/run.h"
#include "client/lib/writing/staging.h"
#include "client/spool/known_secrets.h"
#include "client/spool/manifests.h"
#include "client/spool/spool.h"
#include "storage/base/clock.h"
#include "storage/base/file.h"
#include "storage/base/names.h"
#include "storage/base/text.h"
#include "trackd/client.h"

namespace trackd {
namespace {

// As long as init waits: a first attempt has nothing to lose.
constexpr Seconds kFirstAttemptPatience{2};
constexpr Seconds kRetryPause{0.25};

std::vector<std::string> AsList(const std::optional<std::string>& text) {
  return text ? std::vector{WithoutSecrets(*text)} : std::vector<std::string>();
}

}  // namespace

void Run::Introduce(const InitOptions& options) {
  if (!options.labels.empty() || !options.notes.empty()) {
    Update({.add_labels = options.labels,
            .notes = options.notes.empty() ? std::nullopt : std::optional(options.notes)});
  }
  if (rank() != 0) return;
  std::vector<std::string> losses = StageProvenance(setup_, *Writer(/*create=*/false));
  if (!losses.empty()) Stage({.losses = std::move(losses)});
}

void Run::Update(const Edit& edit) {
  EditManifest manifest{.add_labels = edit.add_labels,
                        .remove_labels = edit.remove_labels,
                        .notes = AsList(edit.notes),
                        .name = AsList(edit.name)};
  manifest.params = EncodeParams(edit.params, manifest.losses);
  Stage(std::move(manifest));
}

void Run::RecordPackages(const std::map<std::string, std::string>& versions) {
  ProcessWriter* writer = Writer(/*create=*/false);
  // Not worth a warning, as at an exit after the end.
  if (rank() == 0 && writer != nullptr && writer->is_first())
    writer->StageEdit({.packages = versions}).IgnoreError();
}

void Run::Stage(EditManifest edit) {
  for (const std::string& loss : edit.losses) warnings_.Say(loss);
  ProcessWriter* writer = Writer(/*create=*/true);
  if (writer == nullptr) return;
  const Status status = writer->StageEdit(std::move(edit));
  if (!status.ok())
    warnings_.SayOnce("a change to the experiment is not saved: " + Message(status));
}

CheckpointManifest Run::ManifestFor(const CheckpointOptions& options) {
  CheckpointManifest manifest{.step = options.step.value_or(std::max<int64_t>(last_step_, 0)),
                              .metrics = options.metrics,
                              .aliases = options.aliases};
  const auto is_refused = [this](const Status& valid) {
    if (!valid.ok()) warnings_.SayOnce("not stored: " + Message(valid));
    return !valid.ok();
  };
  std::erase_if(manifest.metrics,
                [&](const auto& metric) { return is_refused(CheckTag("metric", metric.first)); });
  std::erase_if(manifest.aliases,
                [&](const std::string& alias) { return is_refused(CheckAlias(alias)); });
  if (options.primary_metric &&
      !is_refused(CheckTag("primary metric", options.primary_metric->name))) {
    manifest.primary_metric = options.primary_metric->name;
    // Without any, an evaluation may add them later.
    if (!options.metrics.empty() && !options.metrics.contains(manifest.primary_metric)) {
      warnings_.SayOnce(fmt::format(
          "the primary metric {} is not among the checkpoint's metrics, so it cannot be the best",
          Quoted(manifest.primary_metric)));
    }
    manifest.maximize = options.primary_metric->goal == Goal::kMaximize;
  }
  return manifest;
}

Status Run::Save(const Path& path, const CheckpointOptions& options, CheckpointManifest& manifest,
                 ProcessWriter& writer) {
  if (options.sharded && setup_.writer.world_size == 0 && (rank() > 0 || !setup_.run.key.empty())) {
    return Invalid("it is sharded, but the number of ranks is not known; give init the world_size");
  }
  if (options.sharded && setup_.writer.world_size > 1)
    manifest.shard_count = setup_.writer.world_size;
  if (options.by_reference) {
    ASSIGN_OR_RETURN(manifest.external_uri, ReferenceTo(path));
  }
  if (path.empty() || options.by_reference) return StageCheckpoint({}, manifest, setup_, writer);

  ASSIGN_OR_RETURN(const CheckpointFiles listed, ListCheckpointFiles(path, setup_));
  const std::vector<SourceFile>& files = listed.files;
  manifest.saved_from = listed.saved_from;
  if (!listed.left_out.empty()) {
    warnings_.SayOnce(
        fmt::format("a checkpoint of a whole project leaves out secrets and tools' files: {}",
                    Quoted(fmt::format("{}", fmt::join(listed.left_out, ", ")))));
  }
  if (IsWithin(files.front().path, setup_.run.logs_path)) {
    const Status marked = writer.run().AddCheckpointed(files.front().path);
    if (!marked.ok())
      warnings_.SayOnce("a checkpoint may be stored as a log file too: " + Message(marked));
  }
  Status status = StageCheckpoint(files, manifest, setup_, writer);
  const auto can_fit = [&] {
    return RoomFor(files) <= setup_.spool_limit.For(setup_.spool, StagedBytes(setup_.spool));
  };
  for (bool waits = setup_.spool_limit.wait && !setup_.run.offline;
       waits && IsOverLimit(status) && can_fit();) {
    waits = AwaitRoomInSpool();
    status = StageCheckpoint(files, manifest, setup_, writer);
  }
  return status;
}

bool Run::AwaitRoomInSpool() {
  const auto go_on = [this] { return !(interrupted_ && interrupted_()); };
  const auto takes_room = [](const Staged& item) {
    return item.bytes() > 0 && (Exists(item.checkpoint()) || Exists(item.provenance()));
  };
  const int64_t before = StagedBytes(setup_.spool);
  // Another rank may still be copying, or may just have backed off as we did.
  for (const Stopwatch waited; waited.elapsed() < setup_.exit_timeout && go_on();) {
    for (const RunFolder& run : RunFolder::List(setup_.spool).value_or(std::vector<RunFolder>())) {
      if (std::ranges::none_of(run.ListStaged(), takes_room) || !AgentConnection::Connect(run).ok())
        continue;
      const Status flushed = AgentLink(run, setup_.track_program).Flush(setup_.exit_timeout, go_on);
      return flushed.ok() || absl::IsInvalidArgument(flushed);  // What is refused makes room too.
    }
    // Unevenly, so that ranks do not meet again.
    std::this_thread::sleep_for(kRetryPause * static_cast<double>(std::random_device()() % 100) /
                                100);
    const int64_t staged = StagedBytes(setup_.spool);
    if (staged == 0 || staged < before) return true;
  }
  return false;
}

bool Run::Checkpoint(const Path& path, const CheckpointOptions& options) {
  ProcessWriter* writer = Writer(/*create=*/true);
  if (writer == nullptr) return false;
  CheckpointManifest manifest = ManifestFor(options);
  const Status status = Save(path, options, manifest, *writer);
  const std::string loss =
      fmt::format("the checkpoint at step {} is not saved: {}", manifest.step, Message(status));
  if (IsOverLimit(status)) {
    // Not as a shard, which would pass the whole off as complete.
    manifest.aliases.clear();
    if (manifest.shard_count == 0 && !manifest.metrics.empty())
      StageCheckpoint({}, manifest, setup_, *writer).IgnoreError();
    Stage({.losses = {loss}});
  } else if (!status.ok()) {
    warnings_.Say(loss);
  }
  if (status.ok()) checkpointed_ = true;
  HearAgent(*writer);
  return status.ok();
}

void Run::LogFile(const Path& path) {
  const Path real = RealPath(path);
  std::error_code ignored;
  const Status status = is_directory(real, ignored)
                            ? Invalid("it is a folder; give it to init as logs_path")
                            : folder_.AddFile(real, path.filename());
  if (status.ok()) return;
  std::string why =
      absl::IsAlreadyExists(status) ? "another file has that name; rename one" : Message(status);
  if (folder_.IsRemoved()) why = "the experiment has ended";
  warnings_.Say(fmt::format("{} is not logged: {}", Quoted(path.native()), why));
}

StatusOr<std::string> Run::LastCheckpoint(const std::optional<Path>& restore_to) {
  HelperRequest request("last_checkpoint");
  request.Add("run", folder_.path())
      .Add("experiment", id_)
      .Add("rank", std::to_string(rank()))
      .AddFlag("offline", setup_.run.offline);
  request.Add("project_folder", setup_.root.empty() ? RealPath(".") : setup_.root)
      .Add("working_folder", RealPath("."));
  if (restore_to) request.Add("restore_to", restore_to->empty() ? Path() : RealPath(*restore_to));
  const bool may_exist = setup_.may_resume || checkpointed_ || !setup_.run.start_from.empty();
  const Seconds patience =
      std::max(may_exist ? setup_.exit_timeout : Seconds(0), kFirstAttemptPatience);
  std::optional<Stopwatch> away;
  for (;; std::this_thread::sleep_for(kRetryPause)) {
    const Stopwatch calling;
    StatusOr<HelperMessage> answer = helper_->Call(request, patience);
    if (answer.ok()) return std::move(answer->text);
    if (!absl::IsUnavailable(answer.status()) || (interrupted_ && interrupted_()))
      return answer.status();
    if (!may_exist) return "null";
    // A call that failed late had been getting on, unless it was silent all the while.
    if (!away) away = calling.elapsed() < patience + Seconds(1) ? calling : Stopwatch();
    if (away->elapsed() > patience)
      return MakeError(StatusCode::kUnavailable, "{}, so it is not known where to resume",
                       Message(answer.status()));
  }
}

}  // namespace trackd
