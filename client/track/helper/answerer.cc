#include "client/track/helper/answerer.h"

#include <algorithm>
#include <cmath>

#include "client/track/delivery/requests.h"
#include "client/track/query/checkout.h"
#include "client/track/query/json.h"
#include "client/track/helper/last_checkpoint.h"
#include "client/track/query/target_folder.h"
#include "client/track/helper/unstaged.h"
#include "client/spool/spool.h"
#include "base/bytes.h"
#include "storage/formats/chunks/tree.h"
#include "trackd/param.h"

namespace trackd {
namespace {

HelperMessage Json(const Param& json, std::string payload = "") {
  return {HelperMessage::Type::kAnswer, json.json(), std::move(payload)};
}

JsonFields FieldsFor(const HelperRequest& request, const v1::Experiment& experiment) {
  JsonFields fields = ExperimentFields(experiment);
  if (request.Has("params_as_text"))
    fields["params"] = Param::Object({experiment.params().begin(), experiment.params().end()});
  return fields;
}

void AddAll(const std::vector<std::string>& texts,
            google::protobuf::RepeatedPtrField<std::string>* list) {
  for (const std::string& text : texts) *list->Add() = ToUtf8(text);
}

// Each argument `name` is followed by a "value".
std::map<std::string, std::string> Pairs(const HelperRequest& request, std::string_view name) {
  const std::vector<std::string> names = request.All(name);
  const std::vector<std::string> values = request.All("value");
  std::map<std::string, std::string> pairs;
  for (size_t i = 0; i < std::min(names.size(), values.size()); ++i)
    pairs[ToUtf8(names[i])] = ToUtf8(values[i]);
  return pairs;
}

template <typename T>
std::string_view BytesOf(const google::protobuf::RepeatedField<T>& numbers) {
  return AsBytes<T>({numbers.data(), static_cast<size_t>(numbers.size())});
}

}  // namespace

StatusOr<HelperMessage> Answerer::Answer(const HelperRequest& request) {
  static const std::map<std::string, Reply (Answerer::*)(Request)> kActions = {
      {"experiments", &Answerer::Experiments},
      {"experiment", &Answerer::Experiment},
      {"edit_experiment", &Answerer::EditExperiment},
      {"describe", &Answerer::Describe},
      {"scalars", &Answerer::Scalars},
      {"list_values", &Answerer::ListValues},
      {"values", &Answerer::Values},
      {"log_files", &Answerer::LogFiles},
      {"read_log", &Answerer::ReadLog},
      {"files", &Answerer::Files},
      {"read", &Answerer::Read},
      {"checkpoints", &Answerer::Checkpoints},
      {"checkpoint", &Answerer::Checkpoint},
      {"edit_checkpoint", &Answerer::EditCheckpoint},
      {"last_checkpoint", &Answerer::LastCheckpoint},
      {"hello", &Answerer::Hello},
      {"send_checkpoint", &Answerer::SendCheckpoint},
      {"send_unstaged", &Answerer::SendUnstaged},
      {"checkout", &Answerer::CheckOut},
      {"remove", &Answerer::Remove}};
  const auto action = kActions.find(request.Get("do"));
  if (action == kActions.end())
    return Invalid("this `track` is older than the library, and cannot do {}; upgrade it",
                   Quoted(request.Get("do")));
  return (this->*action->second)(request);
}

Answerer::Reply Answerer::Experiments(Request request) {
  ASSIGN_OR_RETURN(const auto limit, request.GetNumber<int64_t>("limit"));
  ASSIGN_OR_RETURN(
      const v1::ListExperimentsResponse listed,
      finder_.List({request.All("filter"), request.All("sort"), limit, request.Get("after")}));
  return Json(JsonList(listed.experiments(), [&](const v1::Experiment& experiment) {
    return FieldsFor(request, experiment);
  }));
}

Answerer::Reply Answerer::Experiment(Request request) {
  ASSIGN_OR_RETURN(const v1::Experiment experiment,
                   finder_.Experiment(request.Get("reference"), /*with_details=*/true));
  return Json(Param::Object(FieldsFor(request, experiment)));
}

Answerer::Reply Answerer::EditExperiment(Request request) {
  v1::EditExperimentRequest edit;
  edit.set_experiment_id(request.Get("experiment"));
  for (const auto& [name, json] : Pairs(request, "param")) (*edit.mutable_params())[name] = json;
  AddAll(request.All("add_label"), edit.mutable_add_labels());
  AddAll(request.All("remove_label"), edit.mutable_remove_labels());
  if (request.Has("notes")) edit.set_notes(ToUtf8(request.Get("notes")));
  if (request.Has("name")) edit.set_name(ToUtf8(request.Get("name")));
  ASSIGN_OR_RETURN(const v1::EditExperimentResponse response, remote_.EditExperiment(edit));
  reporter_.Pass(response.notices());
  return Experiment(HelperRequest(request).Add("reference", edit.experiment_id()));
}

Answerer::Reply Answerer::Describe(Request request) {
  ASSIGN_OR_RETURN(const v1::DescribeExperimentResponse description,
                   finder_.Describe(request.Get("experiment")));
  ASSIGN_OR_RETURN(const v1::ListValueSeriesResponse values,
                   finder_.ValueSeries(request.Get("experiment")));
  return Json(Param::Object(DescriptionFields(description, values)));
}

Answerer::Reply Answerer::Scalars(Request request) {
  SeriesQuery query{
      .tag = request.Get("tag"), .mode = request.Get("mode"), .all = request.Has("all")};
  ASSIGN_OR_RETURN(query.rank, request.GetNumber<int32_t>("rank"));
  ASSIGN_OR_RETURN(query.from_step, request.GetNumber<int64_t>("from_step"));
  ASSIGN_OR_RETURN(query.to_step, request.GetNumber<int64_t>("to_step"));
  ASSIGN_OR_RETURN(query.max_points, request.GetNumber<int32_t>("max_points"));
  ASSIGN_OR_RETURN(const v1::ReadScalarsResponse response,
                   finder_.Scalars(request.Get("experiment"), query));
  const v1::Points& points = response.points();
  if (points.wall_times_size() != points.steps_size() ||
      points.values_size() != points.steps_size())
    return Damaged("the server's columns differ in length");
  std::string arrays;
  arrays.reserve(3 * BytesOf(points.steps()).size());
  arrays.append(BytesOf(points.steps()))
      .append(BytesOf(points.wall_times()))
      .append(BytesOf(points.values()));
  return Json(Param::Object({{"downsampled", response.downsampled()}}), std::move(arrays));
}

Answerer::Reply Answerer::ListValues(Request request) {
  ASSIGN_OR_RETURN(const v1::ListValueSeriesResponse listed,
                   finder_.ValueSeries(request.Get("experiment")));
  return Json(JsonList(listed.series(), ValueSeriesFields));
}

Answerer::Reply Answerer::Values(Request request) {
  v1::ReadValuesRequest read;
  read.set_experiment_id(request.Get("experiment"));
  read.set_tag(ToUtf8(request.Get("tag")));
  read.set_mode(ToUtf8(request.Get("mode")));
  ASSIGN_OR_RETURN(const auto rank, request.GetNumber<int32_t>("rank"));
  ASSIGN_OR_RETURN(const auto from_step, request.GetNumber<int64_t>("from_step"));
  ASSIGN_OR_RETURN(const auto to_step, request.GetNumber<int64_t>("to_step"));
  if (rank) read.set_rank(*rank);
  read.set_from_step(from_step.value_or(INT64_MIN));
  read.set_to_step(to_step.value_or(INT64_MAX));

  std::vector<Param> values;
  std::string payload;
  for (bool more = true; more;) {
    ASSIGN_OR_RETURN(const v1::ReadValuesResponse page, remote_.ReadValues(read));
    for (const v1::Value& value : page.values()) {
      values.push_back(Param::Object(ValueFields(value)));
      payload += value.array().data();
      for (const std::string& file : value.files()) payload += file;
    }
    more = page.has_next_step();
    read.set_from_step(page.next_step());
  }
  return Json(Param::List(values), std::move(payload));
}

Answerer::Reply Answerer::LogFiles(Request request) {
  v1::ListLogFilesRequest list;
  list.set_experiment_id(request.Get("experiment"));
  ASSIGN_OR_RETURN(const v1::ListLogFilesResponse listed, remote_.ListLogFiles(list));
  std::string paths;
  const Param files = JsonList(listed.files(), [&](const v1::LogFile& file) {
    paths += file.place() + '\0';
    return JsonFields{{"id", file.id()}, {"rank", file.rank()}, {"size", file.size()}};
  });
  return Json(files, paths);
}

Answerer::Reply Answerer::ReadLog(Request request) {
  v1::ReadLogFileRequest read;
  read.set_file_id(request.Get("file"));
  ASSIGN_OR_RETURN(const auto offset, request.GetNumber<int64_t>("offset"));
  ASSIGN_OR_RETURN(const auto size, request.GetNumber<size_t>("size"));
  read.set_offset(offset.value_or(0));
  ASSIGN_OR_RETURN(const v1::ReadLogFileResponse response, remote_.ReadLogFile(read));
  return Json({}, response.data().substr(0, size.value_or(0)));
}

Status Answerer::Open(const std::string& checkpoint_id, bool with_parts) {
  if (open_ && open_id_ == std::pair(checkpoint_id, with_parts)) return OkStatus();
  ASSIGN_OR_RETURN(v1::FindCheckpointResponse found, finder_.Checkpoint(checkpoint_id));
  if (!with_parts) found.clear_parts();
  ASSIGN_OR_RETURN(open_, FetchFilesOf(remote_, found, /*with_code=*/false, ""));
  open_id_ = {checkpoint_id, with_parts};
  return OkStatus();
}

Answerer::Reply Answerer::Files(Request request) {
  ASSIGN_OR_RETURN(const v1::FindCheckpointResponse found,
                   finder_.Checkpoint(request.Get("checkpoint")));
  StoredFiles files(remote_, found.experiment().project());
  for (const v1::Checkpoint& part : found.parts()) RETURN_IF_ERROR(files.Add(part.tree()));
  RETURN_IF_ERROR(files.Add(found.checkpoint().tree()));
  std::string paths;
  for (const auto& [path, entry] : files.entries()) {
    if (entry.type() != StoredFiles::Entry::TYPE_DIRECTORY) paths += path + '\0';
  }
  return Json({}, paths);
}

Answerer::Reply Answerer::Read(Request request) {
  ASSIGN_OR_RETURN(const auto offset, request.GetNumber<int64_t>("offset"));
  ASSIGN_OR_RETURN(const auto size, request.GetNumber<uint32_t>("size"));
  // Without a path, it is the one file that its own call saved.
  RETURN_IF_ERROR(Open(request.Get("checkpoint"), !request.Get("path").empty()));
  ASSIGN_OR_RETURN(const StoredFiles::Entry* file, open_->FindFile(request.Get("path")));
  ASSIGN_OR_RETURN(std::string bytes, open_->Read(*file, offset.value_or(0), size.value_or(0)));
  return Json(SizeOf(file->content()), std::move(bytes));
}

Answerer::Reply Answerer::Checkpoints(Request request) {
  ASSIGN_OR_RETURN(const v1::DescribeExperimentResponse description,
                   finder_.Describe(request.Get("experiment")));
  return Json(JsonList(description.checkpoints(), [&](const v1::Checkpoint& checkpoint) {
    return CheckpointFields(checkpoint, description.experiment().id());
  }));
}

Answerer::Reply Answerer::Checkpoint(Request request) {
  ASSIGN_OR_RETURN(const auto rank, request.GetNumber<int32_t>("rank"));
  ASSIGN_OR_RETURN(const v1::FindCheckpointResponse found,
                   finder_.Checkpoint(request.Get("reference"), rank));
  return Json(Param::Object(CheckpointFields(found.checkpoint(), found.experiment().id())));
}

Answerer::Reply Answerer::EditCheckpoint(Request request) {
  v1::EditCheckpointRequest edit;
  edit.set_checkpoint_id(request.Get("checkpoint"));
  for (const auto& [name, value] : Pairs(request, "metric"))
    (*edit.mutable_metrics())[name] = ParseNumber<double>(value).value_or(NAN);
  edit.set_primary_metric(ToUtf8(request.Get("primary_metric")));
  edit.set_maximize(request.Has("maximize"));
  AddAll(request.All("add_alias"), edit.mutable_add_aliases());
  AddAll(request.All("remove_alias"), edit.mutable_remove_aliases());
  ASSIGN_OR_RETURN(const v1::EditCheckpointResponse response, remote_.EditCheckpoint(edit));
  return Json(Param::Object(CheckpointFields(response.checkpoint(), response.experiment_id())));
}

Answerer::Reply Answerer::LastCheckpoint(Request request) {
  Resumer resumer{RunFolder(request.Get("run")), request.Get("experiment"),
                  request.Has("at_start"),       request.Has("offline"),
                  request.Get("project_folder"), request.Get("working_folder")};
  if (request.Has("restore_to")) resumer.restore_to = request.Get("restore_to");
  ASSIGN_OR_RETURN(const auto found, FindLastCheckpoint(remote_, resumer, reporter_));
  return Json(found.json, found.last_step ? std::to_string(*found.last_step) : "");
}

Answerer::Reply Answerer::Hello(Request /*request*/) {
  RETURN_IF_ERROR(remote_.Hello({}).status());
  return Json({});
}

Answerer::Reply Answerer::SendCheckpoint(Request request) {
  ASSIGN_OR_RETURN(const auto manifest,
                   DecodeManifest<CheckpointManifest>(request.Get("manifest"), "a checkpoint"));
  RETURN_IF_ERROR(SendCheckpointFrom(DecodeSavedFiles(request.Get("files")),
                                     ToCheckpoint(manifest, request.Get("writer")), remote_,
                                     request.Get("to_project"), reporter_));
  return Json({});
}

Answerer::Reply Answerer::SendUnstaged(Request request) {
  for (const std::string& bytes : request.All("edit")) {
    ASSIGN_OR_RETURN(const auto edit, DecodeManifest<EditManifest>(bytes, "an edit"));
    ASSIGN_OR_RETURN(const v1::EditExperimentResponse response,
                     remote_.EditExperiment(ToRequest(edit, request.Get("writer"))));
    reporter_.Pass(response.notices());
  }
  if (!request.Has("reason")) return Json({});
  v1::EndWriterRequest end;
  end.set_writer_id(request.Get("writer"));
  end.set_alive_at(WallTime());
  end.mutable_ending()->set_status(request.Has("failed") ? v1::STATUS_FAILED : v1::STATUS_FINISHED);
  end.mutable_ending()->set_reason(ToUtf8(request.Get("reason")));
  RETURN_IF_ERROR(remote_.EndWriter(end).status());
  return Json({});
}

Answerer::Reply Answerer::CheckOut(Request request) {
  ASSIGN_OR_RETURN(const v1::FindCheckpointResponse found,
                   finder_.CheckpointOrCode(request.Get("reference")));

  ASSIGN_OR_RETURN(const StoredFiles files,
                   FetchFilesOf(remote_, found, request.Has("code"), request.Get("path")));
  TargetFolder target(request.Get("folder"));
  ASSIGN_OR_RETURN(Checkout checkout, Checkout::Plan(files, target, reporter_));
  if (!request.Has("overwrite")) RETURN_IF_ERROR(target.CheckNothingIsReplaced("overwrite=True"));
  reporter_.Begin("checking out", checkout.bytes());
  RETURN_IF_ERROR(checkout.Write(reporter_));
  return Json({});
}

Answerer::Reply Answerer::Remove(Request request) {
  v1::SetTrashedRequest remove;
  request.Has("checkpoint") ? remove.set_checkpoint_id(request.Get("checkpoint"))
                            : remove.set_experiment_id(request.Get("experiment"));
  remove.set_trashed(true);
  remove.set_force(request.Has("force"));
  RETURN_IF_ERROR(remote_.SetTrashed(remove).status());
  return Json({});
}

}  // namespace trackd
