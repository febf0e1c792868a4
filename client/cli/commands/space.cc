#include <algorithm>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <string>

#include "client/cli/command.h"
#include "client/cli/commands/commands.h"
#include "client/cli/terminal/table.h"
#include "client/cli/terminal/terminal.h"
#include "client/query/finder.h"
#include "client/query/json.h"
#include "client/spool/settings.h"
#include "storage/base/clock.h"
#include "storage/base/id.h"
#include "storage/base/text.h"
#include "trackd/param.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

constexpr int64_t kRowsShown = 20;

class RetentionCommand final : public Command {
 public:
  RetentionCommand()
      : Command("retention", "Show or set which checkpoints are kept",
                "The others go to the trash, now and as new ones come. The latest, those with an "
                "alias and\n"
                "those that an experiment started from always stay.\n"
                "Examples: track retention resnet --keep-best 2 --keep-last 3\n          track "
                "retention --project vision --keep-last 5 --dry-run") {
    Operand("EXP", &experiment_, "An experiment; without one, the project's default",
            /*required=*/false);
    TakeNewProject();
    Option("--keep-best", "N", &keep_best_, "By the primary metric; stays as it is if not given");
    Option("--keep-last", "N", &keep_last_, "By attempt, then as written; likewise");
    Flag("--keep-all", &keep_all_, "Remove nothing, whatever the project's default");
    Flag("--unset", &unset_, "Have no policy of its own");
    Flag("-n,--dry-run", &dry_run_, "Only say how many would go");
  }

  Status Run() override {
    const int choices = static_cast<int>(keep_best_ || keep_last_) + static_cast<int>(keep_all_) +
                        static_cast<int>(unset_);
    if (choices > 1)
      return Invalid("give numbers to keep, --keep-all or --unset, but only one of those");
    ASSIGN_OR_RETURN(const Finder finder, Connect());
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

class Gc final : public Command {
 public:
  Gc()
      : Command("gc", "Delete what is in the trash for good, and free the disk",
                "It is safe while others train or read, and may be interrupted.\nExample: track gc "
                "--older-than 7d") {
    Option("-p,--project", "NAME", &project_, "Empty only this project's trash [TRACKD_PROJECT]");
    Option("--older-than", "AGE", &older_than_, "Only what was removed before, say, 12h or 7d");
    Flag("-n,--dry-run", &dry_run_, "Only say what would be freed");
    TakeJson();
  }

  Status Run() override {
    const std::optional<Seconds> age = ParseAge(older_than_);
    if (!age)
      return Invalid("--older-than is {}; give an age such as 12h or 7d", Quoted(older_than_));
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    v1::CollectGarbageRequest request;
    request.set_project(finder.project());
    request.set_keep_seconds(age->count());
    request.set_dry_run(dry_run_);
    int64_t experiments = 0;
    int64_t checkpoints = 0;
    std::set<std::string> troubles;
    reporter_.Begin("freed", 0);
    for (bool more = true; more;) {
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
    return troubles.empty() ? OkStatus() : Damaged("the store has damage");
  }

 private:
  std::string older_than_ = "0s";
  bool dry_run_ = false;
};

class Du final : public Command {
 public:
  Du()
      : Command("du", "Show how much room experiments take",
                "LOGICAL is checkpoints, code, logs and scalars as plain files. STORED is "
                "compressed, with\n"
                "equal content counted once: within an experiment, and in the total among all.") {
    TakeProject();
    Option("-n,--limit", "N", &limit_, "The largest N; by default 20 in a table, else all");
    TakeJson();
  }

  Status Run() override {
    using Item = v1::MeasureUsageResponse::Item;
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    v1::MeasureUsageRequest request;
    request.set_project(finder.project());
    ASSIGN_OR_RETURN(const v1::MeasureUsageResponse usage, finder.remote().MeasureUsage(request));
    const auto shown = usage.items() | std::views::take(std::max<int64_t>(
                                           limit_.value_or(json_ ? INT32_MAX : kRowsShown), 0));
    const auto sizes = [](const v1::Usage& one) {
      return JsonFields{{"logical_bytes", one.logical_bytes()},
                        {"stored_bytes", one.stored_bytes()}};
    };
    if (json_) {
      const Param experiments = JsonList(shown, [&](const Item& item) {
        JsonFields fields = sizes(item.usage());
        fields.insert({{"id", item.experiment().id()},
                       {"project", item.experiment().project()},
                       {"name", item.experiment().name()},
                       {"checkpoints", item.checkpoints()}});
        return fields;
      });
      PrintJson(Param::Object({{"experiments", experiments},
                               {"total", Param::Object(sizes(usage.total()))},
                               {"trash", Param::Object(sizes(usage.trash()))}}));
      return OkStatus();
    }
    Rows rows;
    for (const Item& item : shown) {
      rows.push_back({{ShortId(item.experiment().id()), Style::kDim},
                      item.experiment().project(),
                      item.experiment().name(),
                      std::to_string(item.checkpoints()),
                      HumanSize(item.usage().logical_bytes()),
                      HumanSize(item.usage().stored_bytes())});
    }
    rows.push_back({"",
                    "",
                    {fmt::format("all {}", usage.items_size()), Style::kBold},
                    "",
                    HumanSize(usage.total().logical_bytes()),
                    HumanSize(usage.total().stored_bytes())});
    if (usage.trash().logical_bytes() > 0)
      rows.push_back({"",
                      "",
                      {"the trash", Style::kBold},
                      "",
                      HumanSize(usage.trash().logical_bytes()),
                      HumanSize(usage.trash().stored_bytes())});
    PrintTable({"ID", "PROJECT", "NAME", "CHECKPOINTS", "LOGICAL", "STORED"}, std::move(rows));
    return OkStatus();
  }

 private:
  std::optional<int64_t> limit_;
};

}  // namespace

void AddSpace(Commands& commands) {
  commands.push_back(std::make_unique<RetentionCommand>());
  commands.push_back(std::make_unique<Gc>());
  commands.push_back(std::make_unique<Du>());
}

}  // namespace trackd
