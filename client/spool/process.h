// Recognising a process later, and starting one that is independent of ours.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "storage/base/file.h"

namespace trackd {

struct ProcessId {
  // Where the pid means this process: one boot of one machine, and one pid namespace.
  std::string scope;
  int64_t pid = 0;
  // In clock ticks since the boot. Tells the process from a later one with its pid.
  int64_t started = 0;

  static ProcessId Of(pid_t pid);

  std::string ToString() const;
};

enum class Liveness : uint8_t { kAlive, kDead, kOutOfSight };

Liveness CheckLiveness(const ProcessId& process);

// Differs between machines, and between boots of one.
std::string BootId();
std::string HostName();

// Finds one of trackd's programs: beside the running one, else where the build put it, else on
// PATH.
StatusOr<Path> FindProgram(std::string_view name);

// Starts a program in a session of its own, with default signal settings, no input, its output in
// `log`, and none of our descriptors. The caller reaps it.
StatusOr<pid_t> SpawnDetached(const std::vector<std::string>& command, const Path& log);

// `command` as exec takes it. The pointers last as long as `command`.
std::vector<char*> ArgumentPointers(const std::vector<std::string>& command);

}  // namespace trackd
