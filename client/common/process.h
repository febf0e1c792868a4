// Recognising a process later, and starting one that is independent of ours.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file.h"

namespace trackd {

struct ProcessId {
  // Where the pid means this process: one boot of one machine, and one pid namespace.
  std::string scope;
  int64_t pid = 0;
  // In clock ticks since the boot. Tells the process from a later one with its pid.
  int64_t started = 0;

  static ProcessId Of(pid_t pid);

  // Also if it is in another container.
  bool IsOfThisBoot() const;

  std::string ToString() const;
};

enum class Liveness : uint8_t { kAlive, kDead, kOutOfSight };

Liveness CheckLiveness(const ProcessId& process);

// Differs between machines, and between boots of one.
std::string BootId();
std::string HostName();

// Finds one of trackd's programs: beside the running one, else in the bin/ that goes with the
// library, else on PATH.
StatusOr<Path> FindProgram(std::string_view name);

// A program's standard streams; /dev/null where negative.
struct Streams {
  int input = -1;
  int output = -1;
  int error = -1;
};

// Starts a program in "/" and in a session of its own, with default signal settings and none of our
// other descriptors. A name without a slash is looked up on PATH. The caller reaps it.
StatusOr<pid_t> SpawnDetached(const std::vector<std::string>& command, Streams streams);
// The same, with its output appended to `log`.
StatusOr<pid_t> SpawnDetached(const std::vector<std::string>& command, const Path& log);
// Where such a program says why it ended. Empty if there is none.
std::string LastLineOf(const Path& log);

// Reaps a program that leaves its work to a child of its own and exits at once. If somebody stops
// it before that, it is killed, since the wait would have no end.
void ReapStarter(pid_t pid);

struct ProgramResult {
  // 0 also if it cannot be known, as when SIGCHLD is ignored.
  int exit_code = 0;
  std::string output;
};

// Runs a program like that to its end. Kills it, and fails, after `timeout` or `max_output` bytes.
StatusOr<ProgramResult> RunProgram(const std::vector<std::string>& command, Seconds timeout,
                                   int64_t max_output);

// `command` as exec takes it. The pointers last as long as `command`.
std::vector<char*> ArgumentPointers(const std::vector<std::string>& command);

}  // namespace trackd
