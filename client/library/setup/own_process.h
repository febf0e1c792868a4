// What this process can find out about how it was started.
#pragma once

#include <string>
#include <vector>

#include "client/library/setup/launcher.h"

namespace trackd {

// The command line. For a process that multiprocessing has spawned, that of the one that did.
std::vector<std::string> CommandWords();

// The script or module that a command has Python run, or else empty. Ranks agree on it, if not on
// their arguments.
std::string ScriptOf(const std::vector<std::string>& words);

// Without a process group.
ProcessFacts GatherProcessFacts();

// How often this process, or one that it was forked from, has called this with `what` before.
int CountEarlier(const std::string& what);

}  // namespace trackd
