#include <unistd.h>

#include <algorithm>
#include <thread>

#include "client/agent/log_folder_sender.h"
#include "client/cli/connect.h"
#include "client/cli/present.h"
#include "client/cli/terminal.h"
#include "client/spool/process.h"
#include "storage/base/id.h"
#include "storage/base/names.h"
#include "storage/base/text.h"
#include "storage/base/wakeup.h"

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

// The ids follow from what is imported and under which name, so doing it again adds only what is
// new.
v1::OpenWriterRequest MakeRequest(const std::string& project, const std::string& name,
                                  const Path& folder, bool renumber_steps) {
  v1::OpenWriterRequest request;
  v1::Experiment& experiment = *request.mutable_experiment();
  experiment.set_id(DerivedId(
      {"import", project, name, HostName(), folder.native(), renumber_steps ? "1" : "0"}));
  experiment.set_project(project);
  experiment.set_name(name);
  experiment.set_renumber_steps(renumber_steps);
  v1::Writer& writer = *request.mutable_writer();
  writer.set_id(DerivedId({"writer", experiment.id()}));
  writer.set_host(ToUtf8(HostName()));
  writer.set_pid(getpid());
  writer.set_user(ToUtf8(UserName()));
  writer.set_command(ToUtf8(ShellCommand({"track", "import", folder})));
  return request;
}

// Keeps the experiment from being taken for lost during a long import.
std::jthread StartHeartbeats(Remote& remote, const std::string& writer_id) {
  return std::jthread([&remote, writer_id](const std::stop_token& stop) {
    v1::AppendPointsRequest heartbeat;
    heartbeat.set_writer_id(writer_id);
    for (Sleep(stop, Seconds(2)); !stop.stop_requested(); Sleep(stop, Seconds(2))) {
      remote.AppendPoints(heartbeat).IgnoreError();
    }
  });
}

class Importer {
 public:
  Importer(Remote& remote, const CommonOptions& common, const ImportOptions& options)
      : remote_(remote),
        project_(common.project.empty() ? DefaultProject(".") : common.project),
        json_(common.json),
        renumber_steps_(options.renumber_steps) {}

  Status Import(const Path& folder, const std::string& name, const std::string& task) {
    RETURN_IF_ERROR(CheckLabel("the project", project_));
    RETURN_IF_ERROR(CheckLabel("the name", name));
    const v1::OpenWriterRequest request = MakeRequest(project_, name, folder, renumber_steps_);
    ASSIGN_OR_RETURN(const v1::OpenWriterResponse opened, remote_.OpenWriter(request));
    const std::jthread heartbeats = StartHeartbeats(remote_, request.writer().id());

    LogFolderSender sender({folder}, [](const Path&) { return false; });
    sender.Look(Urgency::kFinal);
    reporter_.Begin(task, sender.total_bytes());
    LogTarget target{remote_, reporter_, request.writer().id()};
    RETURN_IF_ERROR(sender.Send(target, Urgency::kFinal));

    v1::EndWriterRequest end;
    end.set_writer_id(request.writer().id());
    end.mutable_ending()->set_status(v1::STATUS_FINISHED);
    RETURN_IF_ERROR(remote_.EndWriter(end).status());
    Report(opened.experiment(), sender);
    return OkStatus();
  }

  Status Finish() {
    if (json_) PrintJson(Param::List(imported_));
    return reporter_.lost_any() ? Damaged("some files were not imported") : OkStatus();
  }

  TerminalReporter& reporter() { return reporter_; }

 private:
  void Report(const v1::Experiment& experiment, const LogFolderSender& sender) {
    imported_.push_back(Param::Object({{"id", experiment.id()},
                                       {"name", experiment.name()},
                                       {"files", sender.file_count()},
                                       {"new_bytes", reporter_.bytes()}}));
    reporter_.ClearLine();
    if (json_) return;
    PrintLine(fmt::format(
        "imported {} ({}): {}, {} new", experiment.name(), ShortId(experiment.id()),
        Counted(static_cast<int64_t>(sender.file_count()), "file"), HumanSize(reporter_.bytes())));
  }

  Remote& remote_;
  const std::string project_;
  const bool json_;
  const bool renumber_steps_;
  TerminalReporter reporter_;
  std::vector<Param> imported_;
};

Status ImportEach(Importer& importer, const Path& tree, const std::string& prefix) {
  ASSIGN_OR_RETURN(std::vector<std::string> runs, ListDirectory(tree));
  if (std::ranges::any_of(runs, IsEventFileName)) {
    Note(fmt::format("the event files directly in {} belong to no sub-folder, and are left out",
                     tree.native()));
  }
  std::erase_if(runs, [&](const std::string& run) { return !HoldsEventFiles(tree / run); });
  if (runs.empty())
    return Invalid("no sub-folder of {} holds event files; leave out --each", tree.native());
  for (size_t i = 0; i < runs.size(); ++i) {
    const std::string name = (prefix.empty() ? "" : prefix + "-") + ToUtf8(runs[i]);
    Status imported = importer.Import(tree / runs[i], name,
                                      fmt::format("{} of {}, {}", i + 1, runs.size(), name));
    if (absl::IsInvalidArgument(imported)) {
      importer.reporter().Loss(Message(imported));
    } else if (!imported.ok()) {
      return imported;
    }
  }
  return OkStatus();
}

}  // namespace

Status ImportCommand(const CommonOptions& common, const ImportOptions& options) {
  const Path folder = RealPath(options.folder);
  RETURN_IF_ERROR(ListDirectory(folder).status());
  if (!HoldsEventFiles(folder)) {
    return Invalid(
        "{} holds no event files (with \"tfevents\" in their names); give the folder that "
        "you would give to TensorBoard",
        folder.native());
  }
  ASSIGN_OR_RETURN(const auto remote, Connect(common));
  Importer importer(*remote, common, options);
  const std::string name = options.name.empty() ? ToUtf8(folder.filename().native()) : options.name;
  RETURN_IF_ERROR(options.each ? ImportEach(importer, folder, options.name)
                               : importer.Import(folder, name, name));
  return importer.Finish();
}

}  // namespace trackd
