#include <CLI/CLI.hpp>

#include <functional>

#include "client/agent/agent.h"
#include "client/cli/commands.h"
#include "storage/base/text.h"

namespace trackd {
namespace {

constexpr const char* kExperimentHelp = "An experiment's name, key or id prefix";

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", "track " TRACKD_VERSION);
    app_.footer(
        "Without TRACKD_SERVER or --server, commands use your own embedded server.\n"
        "Run `track COMMAND --help` for more.");
    AddList();
    AddShow();
    AddScalars();
    AddImport();
    AddCheckout();
    AddSync();
    AddAgent();
  }

  int Run(int argc, char** argv) {
    if (argc == 1) return app_.exit(CLI::CallForHelp());
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kUsageError;
    }
    const Status status = actions_.at(app_.get_subcommands().front())();
    if (!status.ok()) fmt::print(stderr, "track: {}\n", Printable(Message(status)));
    return status.ok() ? 0 : 1;
  }

 private:
  static constexpr int kUsageError = 2;

  CLI::App& Add(const char* name, const char* summary, const char* details,
                std::function<Status()> action) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.footer(details);
    actions_[&command] = std::move(action);
    command.add_option("--server", common_.server, "HOST:PORT or unix:PATH [TRACKD_SERVER]")
        ->type_name("ADDRESS");
    return command;
  }

  void AddProject(CLI::App& command,
                  const char* help = "Look only in this project [TRACKD_PROJECT]") {
    command.add_option("-p,--project", common_.project, help)->type_name("NAME");
  }

  void AddJson(CLI::App& command) { command.add_flag("--json", common_.json, "Print JSON"); }

  void AddExperiment(CLI::App& command, std::string& experiment) {
    command.add_option("EXP", experiment, kExperimentHelp)->type_name("")->required();
    AddProject(command);
  }

  void AddList() {
    CLI::App& command = Add("ls", "List experiments, newest first", "Example: track ls --json",
                            [this] { return ListCommand(common_); });
    AddProject(command);
    AddJson(command);
  }

  void AddShow() {
    CLI::App& command =
        Add("show", "Show an experiment's params, writers, scalars and checkpoints",
            "Example: track show resnet", [this] { return ShowCommand(common_, operand_); });
    AddExperiment(command, operand_);
    AddJson(command);
  }

  void AddScalars() {
    CLI::App& command = Add("scalars", "Print the points of one series",
                            "Example: track scalars resnet loss --mode train",
                            [this] { return ScalarsCommand(common_, scalars_); });
    AddExperiment(command, scalars_.experiment);
    command.add_option("TAG", scalars_.tag, "The name that was logged")->type_name("")->required();
    command.add_option("--mode", scalars_.mode, "Such as train or eval; by default none")
        ->type_name("MODE");
    command.add_option("--rank", scalars_.rank, "By default rank 0, or all if logged with reduce")
        ->type_name("N");
    command.add_flag("--all", scalars_.all, "Include the points that a restart superseded");
    AddJson(command);
  }

  void AddImport() {
    CLI::App& command = Add("import", "Store a TensorBoard log folder as an experiment",
                            "Importing a folder again under the same name adds only what is new.\n"
                            "Example: track import ./runs/resnet --name resnet",
                            [this] { return ImportCommand(common_, import_); });
    command.add_option("DIR", import_.folder, "The log folder; its sub-folders become modes")
        ->type_name("")
        ->required();
    command
        .add_option("--name", import_.name, "By default the folder's name; with --each, a prefix")
        ->type_name("NAME");
    command.add_flag("--each", import_.each, "Make one experiment of each sub-folder");
    command.add_flag("--renumber-steps", import_.renumber_steps,
                     "Give a point whose step does not rise the next one");
    AddProject(command, "By default the name of this git repository or folder [TRACKD_PROJECT]");
    AddJson(command);
  }

  void AddCheckout() {
    CLI::App& command = Add("checkout", "Write a checkpoint's files, or the log files, to a folder",
                            "Files get the relative paths that they were saved from.\n"
                            "Example: track checkout resnet --step 1000 -o restored",
                            [this] { return CheckoutCommand(common_, checkout_); });
    AddExperiment(command, checkout_.experiment);
    command.add_option("-o,--output", checkout_.output, "The folder; created if missing")
        ->type_name("DIR")
        ->required();
    CLI::Option* step =
        command.add_option("--step", checkout_.step, "By default the latest checkpoint")
            ->type_name("N");
    command
        .add_option("--rank", checkout_.rank,
                    "By default the lowest that has one; with --logs, all")
        ->type_name("N");
    command.add_flag("--logs", checkout_.logs, "Write the original log files instead")
        ->excludes(step);
    command.add_flag("-f,--force", checkout_.force, "Replace files that differ");
  }

  void AddSync() {
    CLI::App& command =
        Add("sync", "Deliver what waits in the spool",
            "It is safe to repeat, also while training runs. A run goes to the server that first\n"
            "acknowledged it; else to the configured one; else to the one that it was started for.",
            [this] { return SyncCommand(common_, operand_); });
    command
        .add_option("--spool", operand_, "By default ~/.local/state/trackd/spool [TRACKD_SPOOL]")
        ->type_name("DIR");
  }

  void AddAgent() {
    CLI::App& command =
        *app_.add_subcommand("agent", "Deliver one run; the library starts this")->group("");
    command.add_option("RUN", operand_, "The run's folder in the spool")->required();
    actions_[&command] = [this] { return StartAgent(RunFolder(RealPath(operand_))); };
  }

  CLI::App app_{"Works with the experiments on a trackd server.", "track"};
  std::map<const CLI::App*, std::function<Status()>> actions_;
  CommonOptions common_;
  std::string operand_;
  ScalarsOptions scalars_;
  ImportOptions import_;
  CheckoutOptions checkout_;
};

}  // namespace
}  // namespace trackd

int main(int argc, char** argv) { return trackd::CommandLine().Run(argc, argv); }
