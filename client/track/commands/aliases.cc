#include "base/id.h"
#include "base/names.h"
#include "client/track/commands/commands.h"
#include "client/track/query/json.h"
#include "client/track/terminal/table.h"

namespace trackd {
namespace {

class Alias final : public Command {
 public:
  Alias()
      : Command("alias", "Give a checkpoint a name, and protect it from retention",
                "EXP@ALIAS refers to the checkpoint of EXP that has the alias. @ALIAS on its own "
                "refers to the\n"
                "checkpoint that got the alias most recently, in any experiment of the project.\n"
                "Examples: track alias resnet@best production\n"
                "          track alias resnet production --remove") {
    TakeExperiment(&reference_);
    Operand("ALIAS", &alias_, "A word without @, other than latest, best or a number");
    Flag("-d,--remove", &remove_, "Remove the alias");
  }

  Status Run() override {
    ASSIGN_OR_RETURN(const Finder finder, ConnectToChange());
    ASSIGN_OR_RETURN(v1::FindCheckpointResponse found, finder.Checkpoint(reference_));
    RETURN_IF_ERROR(CheckAlias(alias_));
    if (remove_) {
      ASSIGN_OR_RETURN(found,
                       finder.CheckpointOrCode(ExperimentUid{found.experiment().id()}, alias_));
    }
    v1::EditCheckpointRequest request;
    request.set_checkpoint_id(found.checkpoint().id());
    request.set_user(ToUtf8(UserName()));
    remove_ ? request.add_remove_aliases(alias_) : request.add_add_aliases(alias_);
    RETURN_IF_ERROR(finder.remote().EditCheckpoint(request).status());
    PrintLine(fmt::format("{}@{} is {} step {}", found.experiment().name(), alias_,
                          remove_ ? "no longer" : "now", found.checkpoint().step()));
    return OkStatus();
  }

 private:
  std::string reference_;
  std::string alias_;
  bool remove_ = false;
};

class Aliases final : public Command {
 public:
  Aliases()
      : Command("aliases", "List the aliases of checkpoints, or show the history of one",
                "Examples: track aliases --project vision\n          track aliases production") {
    Operand("ALIAS", &alias_, "Show who moved this alias, when and where to", /*required=*/false);
    TakeProject();
    TakeJson();
  }

  Status Run() override {
    if (alias_ && alias_->starts_with('@')) alias_->erase(0, 1);
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    ASSIGN_OR_RETURN(const v1::ListAliasesResponse listed, finder.Aliases(alias_));
    if (json_) {
      PrintJson(JsonList(listed.moves(), AliasFields));
    } else if (listed.moves().empty()) {
      Note("no checkpoint has an alias; `track alias EXP@STEP NAME` gives one");
    } else {
      Print(listed);
    }
    return OkStatus();
  }

 private:
  void Print(const v1::ListAliasesResponse& listed) const {
    Rows rows;
    for (const v1::AliasMove& move : listed.moves()) {
      const char* change = move.removed() ? "removed from" : "given to";
      rows.push_back({alias_ ? Cell(change) : Cell(move.alias(), Style::kGreen),
                      move.project(),
                      move.experiment_name(),
                      std::to_string(move.step()),
                      {ShortId(move.checkpoint_id()), Style::kDim},
                      DateText(move.time()),
                      move.user()});
    }
    PrintTable(
        {alias_ ? "CHANGE" : "ALIAS", "PROJECT", "EXPERIMENT", "STEP", "CHECKPOINT", "WHEN", "BY"},
        std::move(rows));
  }

  std::optional<std::string> alias_;
};

}  // namespace

void AddAliases(Commands& commands) {
  commands.push_back(std::make_unique<Alias>());
  commands.push_back(std::make_unique<Aliases>());
}

}  // namespace trackd
