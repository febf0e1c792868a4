#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "base/id.h"
#include "client/common/settings.h"
#include "client/track/commands/command.h"
#include "client/track/commands/commands.h"
#include "client/track/query/finder.h"
#include "client/track/remote/remote.h"
#include "client/track/terminal/terminal.h"
#include "client/track/transfer/experiment_copy.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

class Push final : public Command {
 public:
  Push()
      : Command("push", "Copy experiments from your embedded server to a team's server",
                "The copies keep their ids, times and attempts, and the originals stay where they "
                "are.\n"
                "If you push an experiment again, only the new data is added.\n"
                "Example: track push resnet --server tracker:7878") {
    Operand("EXP", &experiments_, "Names, keys or id prefixes", /*required=*/false);
    TakeFilters(&filters_);
    Flag("-a,--all", &all_, "Push all experiments");
    Option("--from", "ADDRESS", &from_, "Copy from this server instead of the embedded one");
  }

  Status Run() override {
    if (all_ != (experiments_.empty() && filters_.empty()))
      return Invalid("give experiments, a filter or --all");
    ASSIGN_OR_RETURN(const Finder target, Connect());
    ASSIGN_OR_RETURN(Destination origin,
                     from_.empty() ? EmbeddedDestination() : ChooseDestination(from_));
    Remote source(std::move(origin));
    ASSIGN_OR_RETURN(const v1::HelloResponse here, source.Hello({}));
    ASSIGN_OR_RETURN(const v1::HelloResponse there, target.remote().Hello({}));
    if (here.store_id() == there.store_id())
      return Invalid(
          "the source and the destination are the same store; give the destination with --server "
          "or TRACKD_SERVER");

    const Finder finder(source, target.project(), reporter_);
    ASSIGN_OR_RETURN(std::vector<v1::Experiment> experiments,
                     finder.Choose(experiments_, filters_));
    if (experiments.empty())
      return NotFound("no experiment on {} matches", source.destination().Describe());
    // So that one is there before those that started from it.
    std::ranges::stable_sort(experiments, {}, &v1::Experiment::created_at);
    for (const v1::Experiment& experiment : experiments) {
      reporter_.Begin(experiment.name(), 0);
      ASSIGN_OR_RETURN(const v1::DescribeExperimentResponse description,
                       finder.Describe(experiment.id()));
      Status copied = CopyExperiment(source, description, target.remote(), reporter_);
      reporter_.ClearLine();
      if (absl::IsUnavailable(copied)) return copied;
      if (!copied.ok()) {
        reporter_.Loss(
            fmt::format("{} is not pushed completely: {}", experiment.name(), Message(copied)));
        continue;
      }
      PrintLine(fmt::format("pushed {} ({}) to {}{}", experiment.name(), ShortId(experiment.id()),
                            target.remote().destination().Describe(),
                            experiment.status() == v1::STATUS_RUNNING
                                ? "; it is running, so push it again when it has ended"
                                : ""));
    }
    return reporter_.lost_any() ? Damaged("not everything was pushed") : OkStatus();
  }

 private:
  std::vector<std::string> experiments_;
  std::vector<std::string> filters_;
  std::string from_;
  bool all_ = false;
};

}  // namespace

void AddPush(Commands& commands) { commands.push_back(std::make_unique<Push>()); }

}  // namespace trackd
