// Ends the experiments that are still open when the process exits.
#pragma once

#include <memory>

namespace trackd {

class Run;

// Ends `run` according to the exit code if the process exits before Forget(run).
void EndAtExit(std::shared_ptr<Run> run);

// Narrows that to an exit that follows at once, as after a return from main.
void AmendAtPromptExit(const Run& run);

void Forget(const Run& run);

}  // namespace trackd
