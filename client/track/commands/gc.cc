#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/id.h"
#include "base/text.h"
#include "client/track/commands/command.h"
#include "client/track/commands/commands.h"
#include "client/track/query/finder.h"
#include "client/track/terminal/terminal.h"
#include "trackd/param.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

struct DoomedOfProject {
  std::vector<std::string> experiments;
  // How many, by their experiment's name.
  std::map<std::string, int64_t> checkpoints;
};

// What went to the trash up to `cutoff`. Checkpoints that go with their experiment are left out.
std::map<std::string, DoomedOfProject> DoomedByProject(const v1::ListTrashResponse& trash,
                                                       double cutoff) {
  const auto is_due = [&](double trashed_at) { return trashed_at > 0 && trashed_at <= cutoff; };
  std::map<std::string, DoomedOfProject> doomed;
  for (const v1::ListTrashResponse::Item& item : trash.items()) {
    const v1::Experiment& experiment = item.experiment();
    const std::string name = fmt::format("{} ({})", experiment.name(), ShortId(experiment.id()));
    if (is_due(experiment.trashed_at())) {
      if (!item.has_checkpoint()) doomed[experiment.project()].experiments.push_back(name);
    } else if (is_due(item.checkpoint().trashed_at())) {
      ++doomed[experiment.project()].checkpoints[name];
    }
  }
  return doomed;
}

std::string DoomedText(const std::string& project, const DoomedOfProject& doomed) {
  constexpr size_t kLinesShown = 10;
  std::vector<std::string> lines = doomed.experiments;
  int64_t checkpoints = 0;
  for (const auto& [experiment, count] : doomed.checkpoints) {
    lines.push_back(fmt::format("{} of {}", Counted(count, "checkpoint"), experiment));
    checkpoints += count;
  }
  std::string text = fmt::format("\n  project {}: {} and {}", Printable(project),
                                 Counted(std::ssize(doomed.experiments), "experiment"),
                                 Counted(checkpoints, "checkpoint"));
  for (size_t i = 0; i < std::min(lines.size(), kLinesShown); ++i)
    text += "\n    " + Printable(lines[i]);
  if (lines.size() > kLinesShown) text += "\n    and more, which `track restore` lists";
  return text;
}

class Gc final : public Command {
 public:
  Gc()
      : Command("gc", "Empty the trash permanently, and free disk space",
                "On a terminal, it lists what it will delete and asks for confirmation.\n"
                "It is safe to run while others train or read, and safe to interrupt.\n"
                "Example: track gc --older-than 7d") {
    Option("-p,--project", "NAME", &project_, "Empty only this project's trash [TRACKD_PROJECT]");
    Option("--older-than", "AGE", &older_than_,
           "Delete only items in the trash for longer than AGE, such as 12h or 7d");
    Flag("-n,--dry-run", &dry_run_, "Show what would be freed, but delete nothing");
    Flag("-y,--yes", &yes_, "Do not ask for confirmation");
    TakeJson();
  }

  Status Run() override {
    const std::optional<Seconds> age = ParseAge(older_than_);
    if (!age)
      return Invalid("--older-than is {}; give an age such as 12h or 7d", Quoted(older_than_));
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    // What is removed while the user thinks has not been shown, so it stays.
    std::optional<Stopwatch> since_shown;
    if (!yes_ && CanAsk()) {
      since_shown.emplace();
      RETURN_IF_ERROR(ShowAndAsk(finder, *age));
    }
    v1::CollectGarbageRequest request;
    request.set_project(finder.project());
    request.set_dry_run(dry_run_);
    int64_t experiments = 0;
    int64_t checkpoints = 0;
    std::set<std::string> troubles;
    reporter_.Begin("freed", 0);
    for (bool more = true; more;) {
      request.set_keep_seconds(
          (*age + (since_shown ? since_shown->elapsed() : Seconds(0))).count());
      ASSIGN_OR_RETURN(const v1::CollectGarbageResponse response,
                       finder.remote().CollectGarbage(request));
      experiments += response.experiments();
      checkpoints += response.checkpoints();
      reporter_.Progress(response.freed_bytes());
      for (const v1::Notice& notice : response.notices()) {
        if (troubles.insert(notice.text()).second) reporter_.Warn(notice.text());
      }
      more = response.more();
    }
    reporter_.ClearLine();
    if (json_) {
      PrintJson(Param::Object({{"experiments", experiments},
                               {"checkpoints", checkpoints},
                               {"freed_bytes", reporter_.bytes()}}));
    } else {
      PrintLine(fmt::format("{} {} and {}, and {} {}", dry_run_ ? "would delete" : "deleted",
                            Counted(experiments, "experiment"), Counted(checkpoints, "checkpoint"),
                            dry_run_ ? "free" : "freed", HumanSize(reporter_.bytes())));
    }
    return troubles.empty() ? OkStatus()
                            : Damaged("the store is damaged; run `trackd check` on the server");
  }

 private:
  Status ShowAndAsk(const Finder& finder, Seconds age) const {
    ASSIGN_OR_RETURN(const v1::HelloResponse hello, finder.remote().Hello({}));
    v1::ListTrashRequest request;
    request.set_project(finder.project());
    ASSIGN_OR_RETURN(const v1::ListTrashResponse trash, finder.remote().ListTrash(request));
    std::string list;
    for (const auto& [project, doomed] : DoomedByProject(trash, hello.now() - age.count()))
      list += DoomedText(project, doomed);
    if (list.empty()) return OkStatus();
    Note(fmt::format("in the trash of {}:{}", finder.remote().destination().Describe(), list));
    return dry_run_ || Confirm("Delete these for good?")
               ? OkStatus()
               : MakeError(StatusCode::kCancelled, "nothing was deleted");
  }

  std::string older_than_ = "0s";
  bool dry_run_ = false;
  bool yes_ = false;
};

}  // namespace

void AddGc(Commands& commands) { commands.push_back(std::make_unique<Gc>()); }

}  // namespace trackd
