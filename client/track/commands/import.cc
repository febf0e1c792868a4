#include <unistd.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/id.h"
#include "base/names.h"
#include "base/text.h"
#include "client/common/process.h"
#include "client/common/settings.h"
#include "client/track/commands/command.h"
#include "client/track/commands/commands.h"
#include "client/track/delivery/log_file_sender.h"
#include "client/track/delivery/log_folder_sender.h"
#include "client/track/query/finder.h"
#include "client/track/query/json.h"
#include "client/track/remote/remote.h"
#include "client/track/terminal/terminal.h"
#include "client/track/transfer/import_writer.h"
#include "client/track/transfer/keepsake.h"
#include "trackd/param.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

bool HoldsEventFiles(const Path& folder) {
  using std::filesystem::directory_options;
  std::error_code error;
  constexpr auto kOptions =
      directory_options::follow_directory_symlink | directory_options::skip_permission_denied;
  for (std::filesystem::recursive_directory_iterator it(folder, kOptions, error), end;
       !error && it != end; it.increment(error)) {
    if (IsEventFileName(it->path().filename().native())) return true;
  }
  return false;
}

class Import final : public Command {
 public:
  Import()
      : Command("import", "Import a TensorBoard log folder or a Keepsake repository",
                "If you import a folder again under the same name, only the new data is added.\n"
                "Examples: track import ./runs/resnet --name resnet\n"
                "          track import ./.keepsake") {
    Operand("DIR", &folder_,
            "A log folder (its sub-folders become modes) or a Keepsake repository");
    Option("--name", "NAME", &name_,
           "The name (default: the folder's); a prefix for several experiments");
    Flag("--each", &each_, "Import each sub-folder as a separate experiment");
    Flag("--renumber-steps", &renumber_steps_,
         "Give the next free step to a point whose step does not rise");
    TakeNewProject();
    TakeJson();
  }

  Status Run() override {
    const Path folder = RealPath(folder_);
    RETURN_IF_ERROR(ListDirectory(folder).status());
    const std::optional<Path> repository = FindKeepsakeRepository(folder);
    if (!repository && !HoldsEventFiles(folder)) {
      return Invalid(
          "{} holds no event files (with \"tfevents\" in their names) and is not a Keepsake "
          "repository; give the folder that you would give to TensorBoard",
          folder.native());
    }
    ASSIGN_OR_RETURN(project_, ChooseProject(project_, "."));
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    const std::string name = name_.empty() ? ToUtf8(folder.filename().native()) : name_;
    if (repository) {
      RETURN_IF_ERROR(ImportKeepsake(finder.remote(), *repository));
    } else {
      RETURN_IF_ERROR(each_ ? ImportEach(finder.remote(), folder)
                            : ImportLogs(finder.remote(), folder, name, name));
    }
    if (json_) PrintJson(Param::List(imported_));
    return reporter_.lost_any() ? Damaged("some files were not imported") : OkStatus();
  }

 private:
  std::string Prefix() const { return name_.empty() ? "" : name_ + "-"; }

  Status ImportLogs(Remote& remote, const Path& folder, const std::string& name,
                    const std::string& task) {
    v1::OpenWriterRequest request;
    v1::Experiment& experiment = *request.mutable_experiment();
    experiment.set_id(DerivedId(
        {"import", project_, name, HostName(), folder.native(), renumber_steps_ ? "1" : "0"}));
    experiment.set_project(project_);
    experiment.set_name(name);
    experiment.set_renumber_steps(renumber_steps_);
    v1::Writer& given = *request.mutable_writer();
    given.set_host(ToUtf8(HostName()));
    given.set_pid(getpid());
    given.set_user(ToUtf8(UserName()));
    given.set_command(ToUtf8(ShellCommand({"track", "import", folder})));
    ASSIGN_OR_RETURN(ImportWriter writer, ImportWriter::Open(remote, request, reporter_));

    LogFolderSender sender({folder}, [](const Path&) { return false; });
    sender.Look(Urgency::kFinal);
    reporter_.Begin(task, sender.total_bytes());
    LogTarget target{remote, reporter_, writer.id()};
    RETURN_IF_ERROR(sender.Send(target, Urgency::kFinal));
    RETURN_IF_ERROR(writer.End(v1::STATUS_FINISHED));
    Report(writer.experiment(), {{"files", sender.file_count()}, {"new_bytes", reporter_.bytes()}},
           fmt::format(": {}, {} new", Counted(static_cast<int64_t>(sender.file_count()), "file"),
                       HumanSize(reporter_.bytes())));
    return OkStatus();
  }

  Status ImportEach(Remote& remote, const Path& tree) {
    ASSIGN_OR_RETURN(std::vector<std::string> runs, ListDirectory(tree));
    if (std::ranges::any_of(runs, IsEventFileName)) {
      Note(fmt::format("the event files directly in {} belong to no sub-folder, and are left out",
                       tree.native()));
    }
    std::erase_if(runs, [&](const std::string& run) { return !HoldsEventFiles(tree / run); });
    if (runs.empty())
      return Invalid("no sub-folder of {} holds event files; leave out --each", tree.native());
    for (size_t i = 0; i < runs.size(); ++i) {
      const std::string name = Prefix() + ToUtf8(runs[i]);
      Status imported = ImportLogs(remote, tree / runs[i], name,
                                   fmt::format("{} of {}, {}", i + 1, runs.size(), name));
      if (!absl::IsInvalidArgument(imported)) RETURN_IF_ERROR(imported);
      if (!imported.ok()) reporter_.Loss(Message(imported));
    }
    return OkStatus();
  }

  Status ImportKeepsake(Remote& remote, const Path& repository) {
    ASSIGN_OR_RETURN(const std::vector<Path> files, ListKeepsakeExperiments(repository));
    if (files.empty()) Note("the Keepsake repository has no experiments");
    for (size_t i = 0; i < files.size(); ++i) {
      reporter_.Begin(fmt::format("{} of {}", i + 1, files.size()), 0);
      const StatusOr<v1::Experiment> imported =
          ImportKeepsakeExperiment(remote, repository, files[i], project_, Prefix(), reporter_);
      if (!absl::IsDataLoss(imported.status())) RETURN_IF_ERROR(imported.status());
      imported.ok() ? Report(*imported, {}, " from Keepsake")
                    : reporter_.Loss(Message(imported.status()));
    }
    return OkStatus();
  }

  void Report(const v1::Experiment& experiment, JsonFields fields, const std::string& text) {
    fields.insert({{"id", experiment.id()}, {"name", experiment.name()}});
    imported_.push_back(Param::Object(fields));
    reporter_.ClearLine();
    if (!json_)
      PrintLine(
          fmt::format("imported {} ({}){}", experiment.name(), ShortId(experiment.id()), text));
  }

  std::string folder_;
  std::string name_;
  bool each_ = false;
  bool renumber_steps_ = false;
  std::vector<Param> imported_;
};

}  // namespace

void AddImport(Commands& commands) { commands.push_back(std::make_unique<Import>()); }

}  // namespace trackd
