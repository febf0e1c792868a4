#include "storage/logdir/experiment_export.h"

#include "storage/base/clock.h"
#include "storage/base/names.h"
#include "storage/base/text.h"
#include "storage/logdir/layout.h"
#include "storage/logdir/published_files.h"

namespace trackd {
namespace {

// A running TensorBoard would stay on the deleted file if a rebuilt one had the same name.
std::string NewEventFileName() {
  return fmt::format("events.out.tfevents.{:.6f}.trackd", WallTime());
}

}  // namespace

StatusOr<ExperimentExport::Progress> ExperimentExport::Advance() {
  std::optional<v1::ExportState> saved = folder_.Load(experiment_id_);
  if (saved && !folder_.IsIntact(*saved)) return Progress::kBroken;

  v1::ReadChangesRequest request;
  request.set_experiment_id(experiment_id_);
  if (saved) *request.mutable_cursor() = saved->cursor();
  ASSIGN_OR_RETURN(const v1::Changes changes, feed_.ReadChanges(request));
  const std::string& place = changes.experiment().folder();
  RETURN_IF_ERROR(CheckRelativePath("the folder", place));
  if (changes.start_over() || (!saved && Exists(folder_.root() / place))) return Progress::kBroken;

  v1::ExportStep step;
  step.set_experiment_id(experiment_id_);
  v1::ExportState& state = *step.mutable_state();
  if (saved) {
    state = *std::move(saved);
  } else {
    state.set_folder(place);
    state.set_event_file_name(NewEventFileName());
    RETURN_IF_ERROR(folder_.Apply(step));  // Claims the folder before any file is put there.
  }
  *state.mutable_cursor() = changes.cursor();
  EncodeEdits(changes, step);
  RETURN_IF_ERROR(PublishFiles(changes, step));
  for (const auto& [run, bytes] : step.appended()) {
    (*state.mutable_event_file_sizes())[run] += std::ssize(bytes);
  }
  RETURN_IF_ERROR(folder_.Apply(step));
  return changes.more() ? Progress::kBehind : Progress::kCurrent;
}

std::string& ExperimentExport::AppendedTo(const Path& run, double start_time,
                                          v1::ExportStep& step) const {
  std::string& bytes = (*step.mutable_appended())[run];
  if (bytes.empty() && !step.state().event_file_sizes().contains(run.native())) {
    bytes = EventEncoder::Header(start_time);
  }
  return bytes;
}

void ExperimentExport::EncodeEdits(const v1::Changes& changes, v1::ExportStep& step) {
  std::map<std::pair<int32_t, std::string_view>, std::vector<const v1::SeriesEdit*>> by_run;
  for (const v1::SeriesEdit& edit : changes.edits()) {
    by_run[{edit.rank(), edit.mode()}].push_back(&edit);
  }
  for (const auto& [rank_and_mode, edits] : by_run) {
    const Path run = ModeFolder(rank_and_mode.first, rank_and_mode.second);
    encoders_[run].Encode(edits, AppendedTo(run, changes.experiment().created_at(), step));
  }
}

Status ExperimentExport::PublishFiles(const v1::Changes& changes, v1::ExportStep& step) {
  for (const v1::FileChange& change : changes.files()) {
    const v1::LogFile& file = change.file();
    // An event file without data only makes its folder a run.
    if (IsEventFileName(Path(file.path()).filename().native())) {
      AppendedTo(ModeFolder(file.rank(), ModeOf(file.path())), changes.experiment().created_at(),
                 step);
      continue;
    }
    const Status published = PublishFile(feed_, change, folder_.root() / step.state().folder());
    if (absl::IsUnavailable(published) || absl::IsResourceExhausted(published)) return published;
    if (!published.ok()) {
      warn_(fmt::format("{} of {} is stored, but not exported: {}", Quoted(file.path()),
                        step.state().folder(), Message(published)));
    }
  }
  return OkStatus();
}

}  // namespace trackd
