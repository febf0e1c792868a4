// What the library must know of its process: that it has forked, and that it is exiting.
#pragma once

#include <cstdint>
#include <memory>

namespace trackd {

class Run;

// Rises in each forked child. Far cheaper than asking for the pid.
uint64_t ForkCount();

// Ends `run` according to the exit code if the process exits before Forget(run).
void EndAtExit(std::shared_ptr<Run> run);

// Narrows that to an exit that follows at once, as after a return from main.
void AmendAtPromptExit(const Run& run);

void Forget(const Run& run);

}  // namespace trackd
