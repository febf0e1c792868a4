#include "client/library/reading/answers.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "base/bytes.h"

namespace trackd {
namespace {

using nlohmann::json;

// Numbers that are not finite come as text.
double NumberOf(const json& value) {
  return value.is_string() ? ParseNumber<double>(value.get<std::string>()).value_or(NAN)
                           : value.get<double>();
}

std::optional<double> MaybeNumber(const json& value) {
  return value.is_null() ? std::nullopt : std::optional(NumberOf(value));
}

std::string TextOf(const json& value) { return value.is_null() ? "" : value.get<std::string>(); }

StoredExperiment ToExperiment(const json& fields) {
  StoredExperiment experiment;
  experiment.id = fields.at("id");
  experiment.project = fields.at("project");
  experiment.name = fields.at("name");
  experiment.key = TextOf(fields.at("key"));
  experiment.status = fields.at("status");
  experiment.created_at = fields.at("created_at");
  experiment.duration = fields.at("duration");
  if (!fields.at("step").is_null()) experiment.step = fields.at("step").get<int64_t>();
  experiment.user = fields.at("user");
  experiment.host = fields.at("host");
  experiment.command = fields.at("command");
  experiment.labels = fields.at("labels");
  experiment.notes = fields.at("notes");
  if (!fields.at("started_from").is_null())
    experiment.started_from_checkpoint_id = fields.at("started_from").at("checkpoint_id");
  for (const auto& [name, text] : fields.at("params").items())
    experiment.params[name] = Param::FromJson(text);
  for (const auto& [name, metric] : fields.at("metrics").items()) {
    experiment.metrics[name] = {NumberOf(metric.at("last")), metric.at("last_step"),
                                MaybeNumber(metric.at("min")), MaybeNumber(metric.at("max")),
                                MaybeNumber(metric.at("best"))};
  }
  return experiment;
}

StoredCheckpoint ToCheckpoint(const json& fields) {
  StoredCheckpoint checkpoint;
  checkpoint.id = fields.at("id");
  checkpoint.experiment_id = fields.at("experiment_id");
  checkpoint.step = fields.at("step");
  checkpoint.rank = fields.at("rank");
  checkpoint.created_at = fields.at("created_at");
  checkpoint.aliases = fields.at("aliases");
  checkpoint.best = fields.at("best");
  checkpoint.external_uri = TextOf(fields.at("external_uri"));
  checkpoint.size = fields.at("size");
  for (const auto& [name, value] : fields.at("metrics").items())
    checkpoint.metrics[name] = NumberOf(value);
  if (const json& primary = fields.at("primary_metric"); !primary.is_null()) {
    checkpoint.primary_metric = {
        primary.at("name"), primary.at("goal") == "maximize" ? Goal::kMaximize : Goal::kMinimize};
  }
  checkpoint.restored_to = fields.value("restored_to", "");
  if (fields.contains("newer_step_in_spool"))
    checkpoint.newer_step_in_spool = fields.at("newer_step_in_spool").get<int64_t>();
  return checkpoint;
}

template <typename T>
std::vector<T> ArrayAt(std::string_view payload, size_t index) {
  std::vector<T> numbers(payload.size() / 3 / sizeof(T));
  payload.copy(reinterpret_cast<char*>(numbers.data()), payload.size() / 3,
               index * payload.size() / 3);
  return numbers;
}

}  // namespace

StoredExperiment Answers::Experiment(const std::shared_ptr<HelperLink>& helper,
                                     const std::string& json) {
  return Experiments(helper, "[" + json + "]").front();
}

std::vector<StoredExperiment> Answers::Experiments(const std::shared_ptr<HelperLink>& helper,
                                                   const std::string& json) {
  std::vector<StoredExperiment> experiments;
  for (const auto& fields : nlohmann::json::parse(json))
    experiments.emplace_back(ToExperiment(fields)).helper_ = helper;
  return experiments;
}

std::optional<StoredCheckpoint> Answers::Checkpoint(const std::shared_ptr<HelperLink>& helper,
                                                    const std::string& json) {
  if (json == "null") return std::nullopt;
  return Checkpoints(helper, "[" + json + "]").front();
}

std::vector<StoredCheckpoint> Answers::Checkpoints(const std::shared_ptr<HelperLink>& helper,
                                                   const std::string& json) {
  std::vector<StoredCheckpoint> checkpoints;
  for (const auto& fields : nlohmann::json::parse(json))
    checkpoints.emplace_back(ToCheckpoint(fields)).helper_ = helper;
  return checkpoints;
}

std::vector<StoredLogFile> Answers::LogFiles(const HelperMessage& answer) {
  const std::vector<std::string_view> paths = Split(answer.payload, '\0');
  std::vector<StoredLogFile> files;
  for (const json& fields : json::parse(answer.text)) {
    files.push_back({fields.at("id"), std::string(paths.at(files.size())), fields.at("rank"),
                     fields.at("size")});
  }
  return files;
}

Series Answers::Scalars(const HelperMessage& answer) {
  return {ArrayAt<int64_t>(answer.payload, 0), ArrayAt<double>(answer.payload, 1),
          ArrayAt<double>(answer.payload, 2), json::parse(answer.text).at("downsampled")};
}

std::vector<ValueSeries> Answers::ListedValues(const HelperMessage& answer) {
  std::vector<ValueSeries> all;
  for (const json& fields : json::parse(answer.text))
    all.push_back({fields.at("tag"), fields.at("mode"), fields.at("rank"), fields.at("kind"),
                   fields.at("count"), fields.at("last_step")});
  return all;
}

std::vector<StoredValue> Answers::Values(const HelperMessage& answer) {
  ByteReader payload(answer.payload);
  std::vector<StoredValue> values;
  for (const json& fields : json::parse(answer.text)) {
    StoredValue& value = values.emplace_back();
    value.step = fields.at("step");
    value.wall_time = fields.at("wall_time");
    value.kind = fields.at("kind");
    value.type = fields.at("type");
    fields.at("shape").get_to(value.shape);
    value.bytes = payload.Take(fields.at("size"));
    for (const size_t size : fields.at("file_sizes")) value.files.emplace_back(payload.Take(size));
    value.texts = fields.at("texts");
    value.label_names = fields.at("label_names");
  }
  return values;
}

void Throw(const Status& status) {
  if (absl::IsNotFound(status) || IsDeleted(status)) throw NotFoundError(Message(status));
  if (absl::IsUnavailable(status)) throw UnavailableError(Message(status));
  if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status))
    throw AccessError(Message(status));
  throw Error(Message(status));
}

}  // namespace trackd
