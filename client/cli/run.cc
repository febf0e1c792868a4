#include "client/lib/run.h"

#include <fmt/chrono.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "client/cli/child.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/terminal.h"
#include "storage/base/names.h"
#include "storage/base/text.h"

namespace trackd {
namespace {

// A daemon that the program left behind may keep its output open, and go on writing.
constexpr int kQuietAfterExitMillis = 100;
constexpr Seconds kLongestDrain{5};

std::string DefaultName(const std::vector<std::string>& command) {
  const std::string script = ScriptOf(command);
  const std::string name =
      ToUtf8(Path(script.empty() ? command.front() : script).filename().native());
  return std::string(Utf8Prefix(name, kMaxLabelBytes));
}

// Each attempt keeps its own.
std::string ConsoleName() {
  return fmt::format("console-{:%Y%m%d-%H%M%S}-{}.log", fmt::gmtime(std::time(nullptr)), getpid());
}

Ending EndingOf(int status) {
  if (WIFEXITED(status)) return EndingForExitCode(WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  return {signal == SIGINT ? EndStatus::kFailed : EndStatus::kKilled,
          fmt::format("signal {} ({})", signal, strsignal(signal))};
}

bool AwaitInput(const std::vector<int>& fds, int millis) {
  std::vector<pollfd> watched;
  watched.reserve(fds.size());
  for (const int fd : fds) watched.push_back({.fd = fd, .events = POLLIN});
  return !watched.empty() && poll(watched.data(), watched.size(), millis) > 0;
}

// Returns the child's status, as from waitpid.
StatusOr<int> Supervise(Run& run, const std::vector<std::string>& command) {
  ASSIGN_OR_RETURN(Console console, Console::Open(run.folder().files() / ConsoleName()));
  setenv(kEnclosingRunVariable, run.folder().path().c_str(), 1);
  ASSIGN_OR_RETURN(Child child, Child::Start(command, console.redirections()));
  console.ChildHasStarted();
  while (true) {
    std::vector<int> fds = console.fds();
    fds.push_back(child.fd());
    AwaitInput(fds, 1000);
    console.Pump();
    const Child::News news = child.Poll();
    if (news.window_changed) console.CopyWindowSize();
    run.TendAgent();
    if (!news.status) continue;
    for (const Stopwatch draining;
         draining.elapsed() < kLongestDrain && AwaitInput(console.fds(), kQuietAfterExitMillis);) {
      console.Pump();
    }
    // What such a daemon writes later still reaches its place, though not the experiment.
    if (!console.fds().empty() && fork() == 0) {
      while (!console.fds().empty()) {
        AwaitInput(console.fds(), -1);
        console.Pump();
      }
      _exit(0);
    }
    return *news.status;
  }
}

}  // namespace

Status RunCommand(const CommonOptions& common, const RunOptions& options) {
  if (options.command.empty())
    return Invalid("give the program after --, as in: track run -- python train.py");
  const bool unnamed = options.name.empty() && options.key.empty() && !GetEnv("TRACKD_KEY");
  ASSIGN_OR_RETURN(const std::shared_ptr<Run> run,
                   Run::Start({.name = unnamed ? DefaultName(options.command) : options.name,
                               .key = options.key,
                               .project = common.project,
                               .logs_path = options.logs,
                               .renumber_steps = options.renumber_steps,
                               .server = common.server,
                               .on_warning = Note}));
  const StatusOr<int> status = Supervise(*run, options.command);
  if (!status.ok()) Note(Message(status.status()));
  const Ending ending =
      status.ok() ? EndingOf(*status) : Ending{EndStatus::kFailed, Message(status.status())};
  if (run->RecordEnd(ending, /*amend=*/false)) run->AwaitEnd();
  // The codes of a shell for a program that it cannot find, or cannot run.
  ExitLike(status.value_or(W_EXITCODE(absl::IsNotFound(status.status()) ? 127 : 126, 0)));
}

}  // namespace trackd
