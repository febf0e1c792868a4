#include <memory>
#include <optional>
#include <string>

#include "base/text.h"
#include "client/common/settings.h"
#include "client/track/commands/command.h"
#include "client/track/commands/commands.h"
#include "client/track/query/finder.h"
#include "client/track/terminal/terminal.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

class RetentionCommand final : public Command {
 public:
  RetentionCommand()
      : Command("retention", "Show or set which checkpoints are kept",
                "Checkpoints that the policy does not keep are moved to the trash, both now and "
                "when new ones\n"
                "arrive. trackd always keeps the latest checkpoint, those with an alias, and those "
                "that another\n"
                "experiment started from. If you give only one of --keep-best and --keep-last, the "
                "other keeps\n"
                "its current value.\n"
                "Examples: track retention resnet --keep-best 2 --keep-last 3\n"
                "          track retention --project vision --keep-last 5 --dry-run") {
    Operand("EXP", &experiment_, "An experiment; leave it out for the project's default policy",
            /*required=*/false);
    TakeNewProject();
    Option("--keep-best", "N", &keep_best_, "Keep the N best checkpoints by the primary metric");
    Option("--keep-last", "N", &keep_last_,
           "Keep the last N checkpoints, ordered by attempt and then as saved");
    Flag("--keep-all", &keep_all_, "Keep all checkpoints, regardless of the project's default");
    Flag("--unset", &unset_, "Remove the policy; an experiment then uses its project's default");
    Flag("-n,--dry-run", &dry_run_,
         "Show how many checkpoints would be removed, but change nothing");
  }

  Status Run() override {
    const int choices = static_cast<int>(keep_best_ || keep_last_) + static_cast<int>(keep_all_) +
                        static_cast<int>(unset_);
    if (choices > 1)
      return Invalid("give numbers to keep, --keep-all or --unset, but only one of those");
    ASSIGN_OR_RETURN(const Finder finder, ConnectToChange());
    v1::SetRetentionRequest request;
    std::string subject;
    if (experiment_.empty()) {
      ASSIGN_OR_RETURN(const std::string project, ChooseProject(project_, "."));
      request.set_project(ToUtf8(project));
      subject = "project " + Quoted(project);
    } else {
      ASSIGN_OR_RETURN(const v1::Experiment experiment, finder.Experiment(experiment_));
      request.set_experiment_id(experiment.id());
      subject = Quoted(experiment.name());
    }
    if (choices > 0 && !unset_) request.mutable_retention();
    if (keep_best_ || keep_last_) {
      // The number that is not given stays as it is.
      request.set_dry_run(true);
      ASSIGN_OR_RETURN(const v1::SetRetentionResponse before,
                       finder.remote().SetRetention(request));
      *request.mutable_retention() = before.previous();
    }
    if (keep_best_) request.mutable_retention()->set_keep_best(*keep_best_);
    if (keep_last_) request.mutable_retention()->set_keep_last(*keep_last_);
    request.set_dry_run(dry_run_ || choices == 0);
    ASSIGN_OR_RETURN(const v1::SetRetentionResponse response,
                     finder.remote().SetRetention(request));

    const bool has_own = choices == 0 ? response.has_previous() : request.has_retention();
    const std::string kept =
        has_own || experiment_.empty()
            ? RetentionText(choices == 0 ? response.previous() : request.retention())
            : "what its project's default says";
    PrintLine(fmt::format("{} {} {}", subject, dry_run_ ? "would keep" : "keeps", kept));
    if (choices > 0)
      PrintLine(fmt::format("{} {} to the trash", Counted(response.trashed(), "checkpoint"),
                            dry_run_ ? "would go" : "went"));
    return OkStatus();
  }

 private:
  std::string experiment_;
  std::optional<int32_t> keep_best_;
  std::optional<int32_t> keep_last_;
  bool keep_all_ = false;
  bool unset_ = false;
  bool dry_run_ = false;
};

}  // namespace

void AddRetention(Commands& commands) { commands.push_back(std::make_unique<RetentionCommand>()); }

}  // namespace trackd
