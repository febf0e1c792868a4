// The callbacks through which the library reaches the Python user.
#pragma once

#include <cstdint>
#include <string>

namespace trackd {

// Call this before the interpreter shuts down. Experiments that are still open end afterwards.
void NotePythonIsExiting();

void Warn(const std::string& text);

// Runs Python's signal handlers during a wait. An exception from one stays set, and WithoutGil
// raises it.
bool Interrupted();

// Shows one changing line on a terminal or in a notebook, and nothing elsewhere.
void ShowProgress(int64_t done, int64_t total);

}  // namespace trackd
