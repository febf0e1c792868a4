#include "storage/export/hparams.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <optional>

#include "base/id.h"
#include "storage/export/event_encoder.h"
#include "storage/export/layout.h"
#include "trackd/tb/event.pb.h"
#include "trackd/tb/hparams.pb.h"

namespace trackd {
namespace {

using Description = v1::DescribeExperimentResponse;

constexpr std::string_view kStartTag = "_hparams_/session_start_info";
constexpr std::string_view kEndTag = "_hparams_/session_end_info";

// Frameworks add their params just after `init`, and a short attempt mostly ends as the last did.
constexpr double kSecondsToSettle = 5;

bool IsWide(int64_t step) { return step > INT32_MAX || step < INT32_MIN; }

// Only numbers, text and booleans get a column. A null is left out, so that it does not turn a
// column of numbers into text.
void AddParam(const std::string& name, const nlohmann::json& value, tb::SessionStart& start) {
  if (value.is_null() || value.is_discarded()) return;
  if (value.is_object() && !value.empty()) {
    for (const auto& [key, member] : value.items())
      AddParam(fmt::format("{}.{}", name, key), member, start);
    return;
  }
  tb::HParam& param = (*start.mutable_hparams())[name];
  if (value.is_boolean()) {
    param.set_bool_value(value.get<bool>());
  } else if (value.is_number()) {
    param.set_number_value(value.get<double>());
  } else {
    param.set_string_value(value.is_string() ? value.get<std::string>() : value.dump());
  }
}

// The sessions to write, by the run that each describes.
std::map<std::string, tb::SessionStart> Sessions(const v1::Experiment& experiment,
                                                 const internal::ExportState& state) {
  std::map<std::string, tb::SessionStart> sessions;
  for (const auto& [run, content] : state.own_sessions()) {
    tb::HParamsData data;
    if ((run.empty() || state.sessions_apart()) && data.ParseFromString(content))
      sessions[run] = data.start();
  }
  for (const auto& [name, json] : experiment.params()) {
    AddParam(name, nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false), sessions[""]);
  }
  if (experiment.params().empty() && !state.sessions_apart()) return sessions;
  for (auto& [run, start] : sessions) {
    start.set_group_name(run.empty() ? experiment.export_folder()
                                     : fmt::format("{}/{}", experiment.export_folder(), run));
    start.set_start_time_secs(experiment.created_at());
  }
  return sessions;
}

std::string HashParams(const tb::SessionStart& start) {
  std::string hash = DerivedId({start.group_name()});
  // A map is serialized in no fixed order.
  for (const auto& [name, value] :
       std::map<std::string, tb::HParam>(start.hparams().begin(), start.hparams().end())) {
    hash = DerivedId({hash, name, value.SerializeAsString()});
  }
  return hash;
}

tb::SessionEnd::Outcome OutcomeOf(v1::Status status) {
  if (status == v1::STATUS_RUNNING) return tb::SessionEnd::OUTCOME_RUNNING;
  if (status == v1::STATUS_FINISHED) return tb::SessionEnd::OUTCOME_SUCCESS;
  return status == v1::STATUS_LOST ? tb::SessionEnd::OUTCOME_UNKNOWN
                                   : tb::SessionEnd::OUTCOME_FAILURE;
}

// The last values of the series at and below `run`. For the whole experiment, those of its lowest
// rank and those over all ranks.
std::map<std::string, double> FinalMetrics(const Description& description, const Path& run) {
  const int32_t lowest_rank = description.writers().empty() ? 0 : description.writers(0).rank();
  std::map<std::string, double> metrics;
  for (const v1::SeriesSummary& series : description.series()) {
    const Path folder = ModeFolder(series.rank(), series.mode());
    const bool belongs = run.empty() ? series.rank() <= lowest_rank : IsWithin(folder, run);
    if (!belongs || series.count() == 0) continue;
    const Path below = run.empty() ? Path(series.mode()) : folder.lexically_relative(run);
    const std::string prefix = below.empty() || below == "." ? "" : below.native() + "/";
    metrics.emplace(fmt::format("final/{}{}", prefix, series.tag()), series.last());
  }
  return metrics;
}

v1::SeriesEdit EditAtStepZero(std::string_view tag, double time) {
  v1::SeriesEdit edit;
  edit.set_tag(std::string(tag));
  edit.mutable_points()->add_steps(0);
  edit.mutable_points()->add_wall_times(time);
  return edit;
}

v1::SeriesEdit SessionRecord(std::string_view tag, const tb::HParamsData& data, double time) {
  tb::Event event;
  auto& plugin = *event.mutable_summary()->add_value()->mutable_metadata()->mutable_plugin_data();
  plugin.set_plugin_name("hparams");
  plugin.set_content(data.SerializeAsString());
  v1::SeriesEdit edit = EditAtStepZero(tag, time);
  edit.add_events(event.SerializeAsString());
  return edit;
}

v1::SeriesEdit StartRecord(const tb::SessionStart& start, double time) {
  tb::HParamsData data;
  *data.mutable_start() = start;
  return SessionRecord(kStartTag, data, time);
}

v1::SeriesEdit EndRecord(tb::SessionEnd::Outcome outcome, double time) {
  tb::HParamsData data;
  data.mutable_end()->set_status(outcome);
  return SessionRecord(kEndTag, data, time);
}

// Starts the run's event file if there is none.
void AppendToRun(const std::string& run, const std::vector<v1::SeriesEdit>& edits, double time,
                 internal::ExportStep& step) {
  if (edits.empty()) return;
  std::string& bytes = (*step.mutable_appended())[run];
  if (bytes.empty() && !step.state().event_file_sizes().contains(run))
    bytes = EventEncoder::Header(time);
  std::vector<const v1::SeriesEdit*> pointers;
  pointers.reserve(edits.size());
  for (const v1::SeriesEdit& edit : edits) pointers.push_back(&edit);
  EventEncoder().Encode(pointers, bytes);
}

bool HasJustStarted(const Description& description) {
  return description.experiment().status() == v1::STATUS_RUNNING &&
         std::ranges::none_of(description.writers(), [](const v1::Writer& writer) {
           return writer.status() == v1::STATUS_RUNNING &&
                  writer.alive_until() - writer.started_at() >= kSecondsToSettle;
         });
}

// None while it is open how the experiment ends. A log folder's own session has its own end.
std::optional<tb::SessionEnd::Outcome> FinalOutcome(const v1::Experiment& experiment,
                                                    const internal::ExportState& state) {
  if (experiment.params().empty()) {
    tb::HParamsData own;
    if (!own.ParseFromString(state.own_top_end()) || !own.has_end()) return std::nullopt;
    return own.end().status();
  }
  if (experiment.status() == v1::STATUS_RUNNING || experiment.status() == v1::STATUS_LOST)
    return std::nullopt;
  return OutcomeOf(experiment.status());
}

HParamsUpdate UpdateTopSession(const Description& description, const tb::SessionStart& start,
                               internal::ExportStep& step) {
  internal::ExportState& state = *step.mutable_state();
  const double time = description.experiment().created_at();
  const bool has_just_started = HasJustStarted(description);
  std::vector<v1::SeriesEdit> edits;
  const std::string params_hash = HashParams(start);
  if (state.top_params_hash().empty()) {
    if (has_just_started && description.series().empty()) return HParamsUpdate::kDone;
    state.set_top_params_hash(params_hash);
    edits.push_back(StartRecord(start, time));
  }
  if (state.top_params_hash() != params_hash) return HParamsUpdate::kParamsAreStale;

  const auto outcome = FinalOutcome(description.experiment(), state);
  const std::string outcome_name = outcome ? tb::SessionEnd::Outcome_Name(*outcome) : "";
  if (state.top_outcome().empty() && outcome) {
    state.set_top_outcome(outcome_name);
    edits.push_back(EndRecord(*outcome, time));
  }
  const bool may_hold_again =
      has_just_started &&
      state.top_outcome() == tb::SessionEnd::Outcome_Name(tb::SessionEnd::OUTCOME_SUCCESS);
  if (state.top_outcome() != outcome_name && !may_hold_again) return HParamsUpdate::kStatusIsStale;
  AppendToRun("", edits, time, step);
  return HParamsUpdate::kDone;
}

void UpdateSessionApart(const Description& description, const std::string& run,
                        const tb::SessionStart& start, internal::ExportStep& step) {
  const double time = description.experiment().created_at();
  const tb::SessionEnd::Outcome outcome = OutcomeOf(description.experiment().status());
  const std::string records_hash =
      DerivedId({HashParams(start), tb::SessionEnd::Outcome_Name(outcome)});
  const std::map<std::string, double> metrics = FinalMetrics(description, run);
  std::string metrics_hash;
  for (const auto& [tag, value] : metrics)
    metrics_hash = DerivedId({metrics_hash, tag, fmt::format("{}", value)});

  internal::ExportState::Session& session = (*step.mutable_state()->mutable_sessions())[run];
  const auto folder = [&] {
    return (Path(run) / fmt::format("hparams-{}", session.number())).native();
  };
  std::vector<v1::SeriesEdit> edits;
  if (records_hash != session.records_hash()) {
    if (step.mutable_state()->mutable_event_file_sizes()->erase(folder()) > 0)
      step.add_removed(folder());
    session.set_number(session.number() + 1);
    edits = {StartRecord(start, time), EndRecord(outcome, time)};
  } else if (metrics_hash == session.metrics_hash()) {
    return;
  }
  session.set_records_hash(records_hash);
  session.set_metrics_hash(metrics_hash);
  for (const auto& [tag, value] : metrics) {
    edits.emplace_back(EditAtStepZero(tag, time)).mutable_points()->add_values(value);
  }
  AppendToRun(folder(), edits, time, step);
}

bool IsSessionRecord(const v1::SeriesEdit& edit) {
  return !edit.events().empty() && (edit.tag() == kStartTag || edit.tag() == kEndTag);
}

}  // namespace

void NoteSessionRecord(const v1::SeriesEdit& edit, internal::ExportState& state) {
  tb::SummaryMetadata metadata;
  if (!IsSessionRecord(edit) || !metadata.ParseFromString(edit.metadata())) return;
  const std::string run = ModeFolder(edit.rank(), edit.mode());
  if (edit.tag() == kStartTag) {
    state.mutable_own_sessions()->insert({run, metadata.plugin_data().content()});
  } else if (run.empty() && state.own_top_end().empty()) {
    state.set_own_top_end(metadata.plugin_data().content());
  }
}

bool IsRewrittenSessionRecord(const v1::SeriesEdit& edit, const internal::ExportState& state) {
  return IsSessionRecord(edit) &&
         (state.sessions_apart() || ModeFolder(edit.rank(), edit.mode()).empty());
}

bool HasWideSteps(const v1::ReadChangesResponse& changes) {
  return std::ranges::any_of(changes.edits(), [](const v1::SeriesEdit& edit) {
    return !edit.points().values().empty() && IsWide(*edit.points().steps().rbegin());
  });
}

bool HasWideSteps(const Description& description) {
  return std::ranges::any_of(description.series(), IsWide, &v1::SeriesSummary::last_step);
}

HParamsUpdate UpdateHParams(const Description& description, internal::ExportStep& step) {
  const auto sessions = Sessions(description.experiment(), step.state());
  if (step.state().sessions_apart()) {
    for (const auto& [run, start] : sessions) UpdateSessionApart(description, run, start, step);
    return HParamsUpdate::kDone;
  }
  if (!sessions.empty()) return UpdateTopSession(description, sessions.at(""), step);
  return step.state().top_params_hash().empty() ? HParamsUpdate::kDone
                                                : HParamsUpdate::kParamsAreStale;
}

}  // namespace trackd
