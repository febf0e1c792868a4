// Completion in the shell. Each shell's script only passes the words on to `track __complete`.
#pragma once

#include <string>
#include <vector>

#include "client/track/commands/command.h"

namespace trackd {

inline constexpr std::string_view kCompleteCommand = "__complete";

// `track completion SHELL`, which prints that script.
void AddCompletion(Commands& commands);

// Prints the possible completions of the last of `words`, one on each line. The first word is the
// command. Prints nothing where the shell should offer file names.
Status Complete(const Commands& commands, const std::vector<std::string>& words);

}  // namespace trackd
