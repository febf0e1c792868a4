#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/id.h"
#include "base/names.h"
#include "base/text.h"
#include "client/track/commands/command.h"
#include "client/track/commands/commands.h"
#include "client/track/query/finder.h"
#include "client/track/terminal/terminal.h"
#include "trackd/param.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

StatusOr<std::pair<std::string, std::string>> SplitAssignment(const std::string& text,
                                                              const char* example) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0)
    return Invalid("{} lacks a name or a value; write it like {}", Quoted(text), example);
  return std::pair(ToUtf8(text.substr(0, equals)), text.substr(equals + 1));
}

Status ParseNumbers(const std::vector<std::string>& assignments,
                    google::protobuf::Map<std::string, double>& numbers) {
  for (const std::string& text : assignments) {
    ASSIGN_OR_RETURN(const auto metric, SplitAssignment(text, "accuracy=0.93"));
    const std::optional<double> value = ParseNumber<double>(metric.second);
    if (!value)
      return Invalid("the metric {} is {}; give a number", Quoted(metric.first),
                     Quoted(metric.second));
    numbers[metric.first] = *value;
  }
  return OkStatus();
}

class EditCommand final : public Command {
 public:
  EditCommand()
      : Command("edit", "Edit an experiment, or a checkpoint's metrics",
                "Examples: track edit resnet --label baseline --notes 'diverged at 40k'\n"
                "          track edit resnet@best --metric test/accuracy=0.93") {
    TakeExperiment(&reference_);
    Option("--name", "NAME", &name_, "Rename the experiment");
    Option("--notes", "TEXT", &notes_, "Replace the notes");
    Option("--group", "NAME", &group_,
           "Put the experiment into this group; an empty name takes it out");
    Option("--summary", "NAME=VALUE", &summary_, "Add or replace a result that has no curve");
    Option("--label", "LABEL", &add_labels_, "Add a label");
    Option("--unlabel", "LABEL", &remove_labels_, "Remove a label");
    Option("--param", "NAME=VALUE", &params_,
           "Add or replace a param; VALUE is read as JSON if valid, else as text");
    Option("--metric", "NAME=VALUE", &metrics_, "Add or replace a metric of the checkpoint");
  }

  Status Run() override {
    const bool edits_experiment = name_ || notes_ || group_ || !summary_.empty() ||
                                  !add_labels_.empty() || !remove_labels_.empty() ||
                                  !params_.empty();
    if (edits_experiment == !metrics_.empty())
      return Invalid(
          "give --metric for a checkpoint, or any of --name, --notes, --group, --summary, --label, "
          "--unlabel and "
          "--param");
    ASSIGN_OR_RETURN(const Finder finder, ConnectToChange());
    return edits_experiment ? EditExperiment(finder) : EditCheckpoint(finder);
  }

 private:
  Status EditExperiment(const Finder& finder) {
    ASSIGN_OR_RETURN(const v1::Experiment experiment, finder.Experiment(reference_));
    v1::EditExperimentRequest request;
    request.set_experiment_id(experiment.id());
    if (name_) request.set_name(ToUtf8(*name_));
    if (notes_) request.set_notes(ToUtf8(*notes_));
    if (group_) request.set_group(ToUtf8(*group_));
    RETURN_IF_ERROR(ParseNumbers(summary_, *request.mutable_summary()));
    for (const std::string& label : add_labels_) request.add_add_labels(ToUtf8(label));
    for (const std::string& label : remove_labels_) request.add_remove_labels(ToUtf8(label));
    for (const std::string& text : params_) {
      ASSIGN_OR_RETURN(const auto param, SplitAssignment(text, "lr=0.1"));
      (*request.mutable_params())[param.first] =
          nlohmann::json::accept(param.second)
              ? std::string(absl::StripAsciiWhitespace(param.second))
              : Param(param.second).json();
    }
    ASSIGN_OR_RETURN(const v1::EditExperimentResponse response,
                     finder.remote().EditExperiment(request));
    reporter_.Pass(response.notices());
    if (reporter_.lost_any()) return Invalid("some changes were not stored, but the others were");
    PrintLine(
        fmt::format("edited {} ({})", name_.value_or(experiment.name()), ShortId(experiment.id())));
    return OkStatus();
  }

  Status EditCheckpoint(const Finder& finder) const {
    ASSIGN_OR_RETURN(const v1::FindCheckpointResponse found, finder.Checkpoint(reference_));
    v1::EditCheckpointRequest request;
    request.set_checkpoint_id(found.checkpoint().id());
    RETURN_IF_ERROR(ParseNumbers(metrics_, *request.mutable_metrics()));
    RETURN_IF_ERROR(finder.remote().EditCheckpoint(request).status());
    PrintLine(
        fmt::format("edited step {} of {}", found.checkpoint().step(), found.experiment().name()));
    return OkStatus();
  }

  std::string reference_;
  std::optional<std::string> name_;
  std::optional<std::string> notes_;
  std::vector<std::string> add_labels_;
  std::vector<std::string> remove_labels_;
  std::vector<std::string> params_;
  std::optional<std::string> group_;
  std::vector<std::string> summary_;
  std::vector<std::string> metrics_;
};

}  // namespace

void AddEditing(Commands& commands) { commands.push_back(std::make_unique<EditCommand>()); }

}  // namespace trackd
