#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <thread>

#include "client/cli/child.h"
#include "client/cli/mirror.h"
#include "client/cli/terminal.h"
#include "client/spool/process.h"

namespace trackd {
namespace {

// TensorBoard keeps each run's file open, and silently leaves out the runs beyond the limit.
void RaiseFileLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1 << 20));
  setrlimit(RLIMIT_NOFILE, &limit);
}

// A second TensorBoard on the same experiments gets a cache of its own.
StatusOr<Path> OpenCache(Mirror& mirror) {
  ASSIGN_OR_RETURN(const Path cache, CacheFolder());
  RETURN_IF_ERROR(MakeDirectories(cache, S_IRWXU));
  for (int number = 1;; ++number) {
    Path folder = cache / fmt::format("{}-{}", mirror.id(), number);
    Status opened = mirror.Open(folder, Exporter::Pruning::kAtStart);
    if (opened.ok()) return folder;
    if (!absl::IsFailedPrecondition(opened)) return opened;
  }
}

}  // namespace

Status TensorBoardCommand(const CommonOptions& common, const MirrorOptions& options,
                          const std::vector<std::string>& flags) {
  const StatusOr<Path> program = FindProgram("tensorboard");
  if (!program.ok())
    return NotFound("TensorBoard is not on PATH; install it with `pip install tensorboard`");
  Child::BlockSignals();
  ASSIGN_OR_RETURN(const auto mirror, Mirror::Connect(common, options));
  ASSIGN_OR_RETURN(const Path folder, OpenCache(*mirror));
  Note("mirroring to " + folder.native());

  RaiseFileLimit();
  std::vector<std::string> command = {*program, "--logdir", folder};
  command.insert(command.end(), flags.begin(), flags.end());
  ASSIGN_OR_RETURN(Child child, Child::Start(command));
  // On a thread of its own, since a call to the server may take long and signals must not wait.
  const std::jthread following([&] {
    while (true) std::this_thread::sleep_for(mirror->Poll());
  });
  while (true) {
    pollfd signals{.fd = child.fd(), .events = POLLIN};
    poll(&signals, 1, -1);
    if (const std::optional<int> status = child.Poll().status) ExitLike(*status);
  }
}

}  // namespace trackd
