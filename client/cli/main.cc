#include <CLI/CLI.hpp>

#include <algorithm>
#include <functional>

#include "client/agent/agent.h"
#include "client/cli/commands.h"
#include "storage/base/text.h"

namespace trackd {
namespace {

constexpr const char* kExperimentHelp = "An experiment's name, key or id prefix";
constexpr const char* kNewProjectHelp =
    "By default the name of this git repository or folder [TRACKD_PROJECT]";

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
    AddRun();
    AddTensorBoard();
    AddMirror();
    AddAgent();
  }

  int Run(int argc, char** argv) {
    if (argc == 1) return app_.exit(CLI::CallForHelp());
    // What follows "--" is another program's, and is not parsed at all.
    if (argv[1] == std::string_view("run") || argv[1] == std::string_view("tensorboard")) {
      char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
      if (dashes != argv + argc) passed_on_.assign(dashes + 1, argv + argc);
      argc = static_cast<int>(dashes - argv);
    }
    if (argv[1][0] != '-' &&
        app_.get_subcommands([&](CLI::App* command) { return command->check_name(argv[1]); })
            .empty()) {
      fmt::print(stderr, "track: {} is no command; `track --help` lists them\n", Quoted(argv[1]));
      return kUsageError;
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kUsageError;
    }
    Status status = actions_.at(app_.get_subcommands().front())();
    if (std::fflush(stdout) != 0) status.Update(FileError("write", "the output", errno));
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

  void AddFilter(CLI::App& command) {
    command
        .add_option("-f,--filter", chosen_.filters,
                    "Such as status=running or 'created > 2d'; all given must match")
        ->type_name("FILTER")
        ->allow_extra_args(false);
  }

  void AddChoice(CLI::App& command) {
    command.add_option("EXP", chosen_.experiments, "Names, keys or id prefixes; by default all")
        ->type_name("");
    AddFilter(command);
    AddProject(command);
  }

  void AddRenumbering(CLI::App& command, bool& flag) {
    command.add_flag("--renumber-steps", flag,
                     "Give a point whose step does not rise the next one");
  }

  void AddList() {
    CLI::App& command =
        Add("ls", "List experiments, newest first",
            "Example: track ls -f 'params.lr < 0.01 and metrics.\"eval/loss\" < 0.2'",
            [this] { return ListCommand(common_, chosen_.filters); });
    AddFilter(command);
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
    AddRenumbering(command, import_.renumber_steps);
    AddProject(command, kNewProjectHelp);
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
    command.add_option("--spool", operand_, "By default the one that init uses [TRACKD_SPOOL]")
        ->type_name("DIR");
  }

  void AddRun() {
    CLI::App& command =
        Add("run", "Track an unchanged program: its log folder, output and exit code",
            "The program follows --. A trackd.init inside it joins this experiment.\n"
            "Example: track run --logs ./tb -- python train.py",
            [this] {
              if (!run_.command.empty() && !passed_on_.empty()) run_.command.emplace_back("--");
              run_.command.insert(run_.command.end(), passed_on_.begin(), passed_on_.end());
              return RunCommand(common_, run_);
            });
    command.positionals_at_end();
    command.add_option("PROGRAM", run_.command, "The program and its arguments")->type_name("");
    command.add_option("--logs", run_.logs, "The program's TensorBoard log folder")
        ->type_name("DIR");
    command.add_option("--name", run_.name, "By default the key, else the script's name")
        ->type_name("NAME");
    command.add_option("--key", run_.key, "All who give it join one experiment [TRACKD_KEY]")
        ->type_name("KEY");
    AddRenumbering(command, run_.renumber_steps);
    AddProject(command, kNewProjectHelp);
  }

  void AddTensorBoard() {
    CLI::App& command =
        Add("tensorboard", "Show experiments, live, in a TensorBoard on this machine",
            "They are mirrored to ~/.cache/trackd, and new matches are picked up.\n"
            "Flags after -- go to TensorBoard.\n"
            "Example: track tensorboard -f 'created > 2d' --port 6007",
            [this] {
              if (!operand_.empty()) passed_on_.insert(passed_on_.end(), {"--port", operand_});
              return TensorBoardCommand(common_, chosen_, passed_on_);
            });
    AddChoice(command);
    command.add_option("--port", operand_, "By default 6006 or the next free one")
        ->type_name("PORT");
  }

  void AddMirror() {
    CLI::App& command =
        Add("mirror", "Keep a TensorBoard log folder of experiments on this machine",
            "It resumes where it stopped, picks up new matches, and keeps what it has.\n"
            "Example: track mirror ./logs resnet baseline",
            [this] { return MirrorCommand(common_, chosen_, operand_, once_); });
    command.add_option("DIR", operand_, "A new or empty folder, or an earlier mirror")
        ->type_name("")
        ->required();
    AddChoice(command);
    command.add_flag("--once", once_, "Stop when the folder is current");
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
  RunOptions run_;
  MirrorOptions chosen_;
  bool once_ = false;
  std::vector<std::string> passed_on_;
};

}  // namespace
}  // namespace trackd

int main(int argc, char** argv) try {
  return trackd::CommandLine().Run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "track: %s\n", error.what());
  return 1;
}
