// What the library calls to reach the Python user.
#pragma once

#include <cstdint>
#include <string>

namespace trackd {

// Call this before the interpreter shuts down. Experiments that are still open end after that.
void NotePythonIsExiting();

void Warn(const std::string& text);

// Lets Python's signal handlers run during a wait. What they raise stays set for WithoutGil.
bool Interrupted();

// Shows one changing line on a terminal or in a notebook, and nothing elsewhere.
void ShowProgress(int64_t done, int64_t total);

}  // namespace trackd
