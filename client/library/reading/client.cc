#include "trackd/client.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/library/helper/socket.h"
#include "client/library/reading/answers.h"
#include "client/library/helper/link.h"
#include "client/library/reading/remote_file.h"
#include "base/file.h"
#include "base/home.h"
#include "base/text.h"
#include "trackd/client.h"

namespace trackd {
namespace {

// A Param keeps its JSON as text, and with it any number exactly.
HelperRequest ForExperiments(const std::string& action) {
  return HelperRequest(action).AddFlag("params_as_text", true);
}

void AddAll(HelperRequest& request, const std::string& name,
            const std::vector<std::string>& values) {
  for (const std::string& value : values) request.Add(name, value);
}

HelperMessage Call(const std::shared_ptr<HelperLink>& helper, const HelperRequest& request) {
  if (!helper) Throw(Invalid("this object did not come from a trackd::Client"));
  return ValueOrThrow(helper->Call(request));
}

HelperRequest CheckoutRequest(const std::string& reference, const Path& folder,
                              const CheckoutOptions& options) {
  return HelperRequest("checkout")
      .Add("reference", reference)
      .Add("folder", RealPath(ExpandHome(folder)))
      .Add("path", options.path)
      .AddFlag("code", options.code)
      .AddFlag("overwrite", options.overwrite);
}

}  // namespace

std::vector<std::string> StoredCheckpoint::Files() const {
  const HelperMessage answer = Call(helper_, HelperRequest("files").Add("checkpoint", id));
  const std::vector<std::string_view> paths = Split(answer.payload, '\0');
  return {paths.begin(), paths.end() - 1};
}

std::unique_ptr<std::istream> StoredCheckpoint::Open(const std::string& path) const {
  const HelperRequest read = HelperRequest("read").Add("checkpoint", id).Add("path", path);
  return OpenRemoteFile(helper_, read, std::stoll(Call(helper_, read).text));
}

void StoredCheckpoint::Checkout(const Path& folder, const CheckoutOptions& options) const {
  Call(helper_, CheckoutRequest(id, folder, options));
}

StoredCheckpoint StoredCheckpoint::Update(const CheckpointEdit& edit) const {
  HelperRequest request = HelperRequest("edit_checkpoint").Add("checkpoint", id);
  for (const auto& [name, value] : edit.metrics)
    request.Add("metric", name).Add("value", fmt::format("{}", value));
  if (edit.primary_metric)
    request.Add("primary_metric", edit.primary_metric->name)
        .AddFlag("maximize", edit.primary_metric->goal == Goal::kMaximize);
  AddAll(request, "add_alias", edit.add_aliases);
  AddAll(request, "remove_alias", edit.remove_aliases);
  return *Answers::Checkpoint(helper_, Call(helper_, request).text);
}

void StoredCheckpoint::Remove(bool force) const {
  Call(helper_, HelperRequest("remove").Add("checkpoint", id).AddFlag("force", force));
}

Series StoredExperiment::Scalars(const std::string& tag, const ScalarsOptions& options) const {
  return Answers::Scalars(Call(helper_, HelperRequest("scalars")
                                            .Add("experiment", id)
                                            .Add("tag", tag)
                                            .Add("mode", options.mode)
                                            .AddNumber("rank", options.rank)
                                            .AddNumber("from_step", options.from_step)
                                            .AddNumber("to_step", options.to_step)
                                            .AddNumber("max_points", options.max_points)
                                            .AddFlag("all", options.all)));
}

std::vector<ValueSeries> StoredExperiment::ListValues() const {
  return Answers::ListedValues(Call(helper_, HelperRequest("list_values").Add("experiment", id)));
}

std::vector<StoredValue> StoredExperiment::Values(const std::string& tag,
                                                  const ValuesOptions& options) const {
  return Answers::Values(Call(helper_, HelperRequest("values")
                                           .Add("experiment", id)
                                           .Add("tag", tag)
                                           .Add("mode", options.mode)
                                           .AddNumber("rank", options.rank)
                                           .AddNumber("from_step", options.from_step)
                                           .AddNumber("to_step", options.to_step)));
}

std::vector<StoredCheckpoint> StoredExperiment::Checkpoints() const {
  return Answers::Checkpoints(
      helper_, Call(helper_, HelperRequest("checkpoints").Add("experiment", id)).text);
}

StoredCheckpoint StoredExperiment::Checkpoint(const std::string& which,
                                              std::optional<int> rank) const {
  return *Answers::Checkpoint(
      helper_,
      Call(helper_,
           HelperRequest("checkpoint").Add("reference", id + "@" + which).AddNumber("rank", rank))
          .text);
}

void StoredExperiment::Checkout(const Path& folder, const CheckoutOptions& options) const {
  Call(helper_, CheckoutRequest(id, folder, options));
}

std::vector<StoredLogFile> StoredExperiment::LogFiles() const {
  return Answers::LogFiles(Call(helper_, HelperRequest("log_files").Add("experiment", id)));
}

std::unique_ptr<std::istream> StoredExperiment::Open(const StoredLogFile& file) const {
  return OpenRemoteFile(helper_, HelperRequest("read_log").Add("file", file.id), file.size);
}

std::string StoredExperiment::DescribeAsJson() const {
  return Call(helper_, HelperRequest("describe").Add("experiment", id)).text;
}

StoredExperiment StoredExperiment::Update(const Edit& edit) const {
  HelperRequest request = ForExperiments("edit_experiment").Add("experiment", id);
  for (const auto& [param, value] : edit.params)
    request.Add("param", param).Add("value", value.json());
  AddAll(request, "add_label", edit.add_labels);
  AddAll(request, "remove_label", edit.remove_labels);
  if (edit.notes) request.Add("notes", *edit.notes);
  if (edit.name) request.Add("name", *edit.name);
  return Answers::Experiment(helper_, Call(helper_, request).text);
}

void StoredExperiment::Remove(bool force) const {
  Call(helper_, HelperRequest("remove").Add("experiment", id).AddFlag("force", force));
}

std::vector<StoredExperiment> Client::Experiments(const ListOptions& options) const {
  HelperRequest request =
      ForExperiments("experiments").AddNumber("limit", options.limit).Add("after", options.after);
  AddAll(request, "filter", options.filters);
  AddAll(request, "sort", options.sort);
  return Answers::Experiments(helper_, Call(helper_, request).text);
}

StoredExperiment Client::Experiment(const std::string& reference) const {
  return Answers::Experiment(
      helper_, Call(helper_, ForExperiments("experiment").Add("reference", reference)).text);
}

StoredCheckpoint Client::Checkpoint(const std::string& reference) const {
  return *Answers::Checkpoint(
      helper_, Call(helper_, HelperRequest("checkpoint").Add("reference", reference)).text);
}

Client Connect(ConnectOptions options) {
  StatusOr<std::shared_ptr<HelperLink>> link = HelperLink::Create(std::move(options));
  if (!link.ok()) throw SetupError(Message(link.status()));
  return Client(*std::move(link));
}

}  // namespace trackd
