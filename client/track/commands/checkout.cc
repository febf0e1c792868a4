#include "client/track/query/checkout.h"

#include <memory>
#include <optional>
#include <ranges>
#include <string>

#include "base/text.h"
#include "client/track/commands/command.h"
#include "client/track/commands/commands.h"
#include "client/track/query/finder.h"
#include "client/track/query/stored_files.h"
#include "client/track/query/target_folder.h"
#include "client/track/terminal/terminal.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

constexpr size_t kReplacedShown = 10;

class CheckoutCommand final : public Command {
 public:
  CheckoutCommand()
      : Command("checkout", "Write a checkpoint and its code to a folder",
                "Files get the same relative paths that they were saved from. Only data that "
                "differs from the\n"
                "existing files is downloaded.\n"
                "To choose a checkpoint, write EXP@best, EXP@STEP, EXP@ALIAS, EXP@ID, @ALIAS or "
                "its id.\n"
                "Example: track checkout resnet@best -o restored") {
    TakeExperiment(&reference_);
    Operand("PATH", &path_, "Write only this file or folder", /*required=*/false);
    Option("-o,--output", "DIR", &output_,
           "The folder to write to, created if needed (default: working folder)");
    Option("--step", "N", &step_, "Use the checkpoint at this step (default: the latest)");
    Flag("--best", &best_, "Use the best checkpoint by the primary metric");
    Option("--rank", "N", &rank_,
           "The rank (default: the lowest with a checkpoint; all with --logs)");
    Flag("--no-code", &no_code_, "Do not write the code snapshot");
    Flag("--logs", &logs_, "Write the original log files instead of a checkpoint");
    Flag("--force", &force_, "Do not ask before replacing files that differ");
  }

  Status Run() override {
    if (static_cast<int>(step_.has_value()) + static_cast<int>(best_) + static_cast<int>(logs_) > 1)
      return Invalid("give one of --step, --best and --logs");
    if (logs_ && !path_.empty()) return Invalid("--logs takes no path");
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    TargetFolder target(output_);
    return logs_ ? WriteLogs(finder, target) : WriteCheckpoint(finder, target);
  }

 private:
  Status WriteCheckpoint(const Finder& finder, TargetFolder& target) {
    const std::string which =
        step_ ? fmt::format("@{}", *step_) : std::string(best_ ? "@best" : "");
    ASSIGN_OR_RETURN(const v1::FindCheckpointResponse found,
                     rank_ ? finder.Checkpoint(reference_ + which, rank_)
                           : finder.CheckpointOrCode(reference_ + which));
    ASSIGN_OR_RETURN(const StoredFiles files,
                     FetchFilesOf(finder.remote(), found, !no_code_, path_));
    ASSIGN_OR_RETURN(Checkout checkout, Checkout::Plan(files, target, reporter_));
    reporter_.ClearLine();
    RETURN_IF_ERROR(AskToReplace(target));
    reporter_.Begin("checking out", checkout.bytes());
    RETURN_IF_ERROR(checkout.Write(reporter_));
    reporter_.ClearLine();

    const v1::Checkpoint& checkpoint = found.checkpoint();
    const std::string what =
        found.has_checkpoint() ? fmt::format("step {}", checkpoint.step()) : "the code";
    PrintLine(fmt::format(
        "checked out {} of {}{} to {}: {}, {}", what, found.experiment().name(),
        found.has_checkpoint() && found.provenance().has_code() && !no_code_ && path_.empty()
            ? " with its code"
            : "",
        output_, Counted(files.CountFiles(), "file"), HumanSize(files.CountBytes())));
    if (!checkpoint.external_uri().empty())
      Note("the checkpoint is saved by reference; its files are at " + checkpoint.external_uri());
    if (!checkpoint.has_tree() && checkpoint.external_uri().empty())
      Note(found.has_checkpoint()
               ? "the checkpoint has no files"
               : "only the code was written, because the experiment has no complete checkpoint");
    return OkStatus();
  }

  Status WriteLogs(const Finder& finder, TargetFolder& target) {
    ASSIGN_OR_RETURN(const v1::Experiment experiment, finder.Experiment(reference_));
    ASSIGN_OR_RETURN(LogCheckout checkout, LogCheckout::Plan(finder.remote(), experiment.id(),
                                                             rank_, target, /*with_system=*/false));
    if (checkout.file_count() == 0)
      return NotFound("{} has no log files", Quoted(experiment.name()));
    RETURN_IF_ERROR(AskToReplace(target));
    reporter_.Begin("checking out", checkout.bytes());
    RETURN_IF_ERROR(checkout.Write(reporter_));
    reporter_.ClearLine();
    PrintLine(fmt::format("checked out the logs of {} to {}: {}, {}", experiment.name(), output_,
                          Counted(checkout.file_count(), "file"), HumanSize(checkout.bytes())));
    return OkStatus();
  }

  Status AskToReplace(const TargetFolder& target) const {
    if (force_ || target.replaced().empty()) return OkStatus();
    if (!CanAsk()) return target.CheckNothingIsReplaced("--force");
    std::string list = "these differ:";
    for (const std::string& path : target.replaced() | std::views::take(kReplacedShown))
      list += "\n  " + Printable(path);
    Note(target.replaced().size() > kReplacedShown ? list + "\n  ..." : list);
    const bool agreed = Confirm(
        fmt::format("Replace {} in {}?", Counted(std::ssize(target.replaced()), "file"), output_));
    return agreed ? OkStatus() : MakeError(StatusCode::kCancelled, "nothing was written");
  }

  std::string reference_;
  std::string path_;
  std::string output_ = ".";
  std::optional<int64_t> step_;
  std::optional<int32_t> rank_;
  bool best_ = false;
  bool no_code_ = false;
  bool logs_ = false;
  bool force_ = false;
};

}  // namespace

void AddCheckout(Commands& commands) { commands.push_back(std::make_unique<CheckoutCommand>()); }

}  // namespace trackd
