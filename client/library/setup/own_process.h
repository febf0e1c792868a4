// What this process can find out about how it was started.
#pragma once

#include <string>
#include <vector>

#include "client/library/setup/launcher.h"

namespace trackd {

// Returns the command line. A process spawned by multiprocessing returns that of its parent.
std::vector<std::string> CommandWords();

// Returns the Python script or module that a command runs, or an empty string. All ranks have the
// same script, even if their arguments differ.
std::string ScriptOf(const std::vector<std::string>& words);

// Leaves `process_group` unset.
ProcessFacts GatherProcessFacts();

// Returns how often this was called with `what` before, in this process or one it was forked from.
int CountEarlier(const std::string& what);

}  // namespace trackd
