#include "server/core/read/reduced_changes.h"

#include <algorithm>

#include "server/core/series/reduced_series.h"
#include "server/core/store/messages.h"

namespace trackd {
namespace {

int64_t StepAfter(int64_t step) { return step == INT64_MAX ? step : step + 1; }

}  // namespace

StatusOr<ReducedChanges> ReducedChanges::Resume(Transaction& tx, ExperimentId experiment,
                                                const v1::Cursor& cursor) {
  ReducedChanges changes(experiment);
  ASSIGN_OR_RETURN(const std::vector<db::ReducedTag> tags, db::ListReducedTags(tx, experiment));
  for (const db::ReducedTag& tag : tags) changes.curves_[tag] = {};
  for (const v1::Cursor::Reduced& known : cursor.reduced()) {
    Progress& progress = changes.curves_[{known.mode(), known.tag()}];
    progress.last_step = known.last_step();
    if (known.has_changed_from()) progress.changed_from = known.changed_from();
  }
  return changes;
}

bool ReducedChanges::NoteChange(const db::Series& series, int64_t step) {
  if (curves_.empty() || !series.name.scalar) return false;
  const auto curve = curves_.find({series.name.mode, series.name.tag});
  if (curve == curves_.end()) return false;
  curve->second.changed_from = std::min(step, curve->second.changed_from.value_or(step));
  return true;
}

Status ReducedChanges::AddEdits(Transaction& tx, const SeriesReader& reader,
                                v1::ReadChangesResponse& changes) {
  for (auto& [name, progress] : curves_) {
    ASSIGN_OR_RETURN(const auto series, ReducedSeries::Open(tx, reader, experiment_, name));
    if (!series) continue;
    const std::optional<int64_t> horizon = series->horizon();
    // A restart with more ranks has no horizon until they all log. The curve stays meanwhile.
    if (!horizon) continue;
    const std::optional<int64_t> changed_from = std::exchange(progress.changed_from, std::nullopt);
    const int64_t from_step = progress.last_step
                                  ? std::min(StepAfter(std::min(*progress.last_step, *horizon)),
                                             changed_from.value_or(INT64_MAX))
                                  : kFirstStep;
    ASSIGN_OR_RETURN(const Columns points, series->Read(from_step));
    const bool cuts = progress.last_step && from_step <= *progress.last_step;
    if (points.empty() && !cuts) continue;

    v1::SeriesEdit& edit = *changes.add_edits();
    edit.set_mode(name.mode);
    edit.set_tag(name.tag);
    if (cuts) edit.set_cut(from_step);
    *edit.mutable_points() = ToMessage(points, 0, points.size());
    progress.last_step =
        points.empty() ? std::max(from_step, kFirstStep + 1) - 1 : points.steps.back();
  }
  return OkStatus();
}

void ReducedChanges::Save(v1::Cursor& cursor) const {
  for (const auto& [name, progress] : curves_) {
    if (!progress.last_step) continue;
    v1::Cursor::Reduced& saved = *cursor.add_reduced();
    saved.set_mode(name.mode);
    saved.set_tag(name.tag);
    saved.set_last_step(*progress.last_step);
    if (progress.changed_from) saved.set_changed_from(*progress.changed_from);
  }
}

}  // namespace trackd
