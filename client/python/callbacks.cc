#include "client/python/callbacks.h"

#include <atomic>
#include <cstdio>

#include "base/text.h"
#include "client/python/gil.h"

namespace trackd {
namespace {

std::atomic<bool> python_is_running = true;

}  // namespace

void NotePythonIsExiting() { python_is_running = false; }

void Warn(const std::string& text) {
  if (python_is_running) {
    WithGil([&] { PySys_FormatStderr("trackd: %s\n", text.c_str()); });  // Which a notebook shows.
  } else {
    std::fprintf(stderr, "trackd: %s\n", text.c_str());
  }
}

bool Interrupted() {
  bool raised = false;
  if (python_is_running)
    WithGil([&] { raised = PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0; });
  return raised;
}

void ShowProgress(int64_t done, int64_t total) {
  if (!python_is_running) return;
  WithGil([&] {
    if (isatty(STDERR_FILENO) == 0 &&
        PyDict_GetItemString(PyImport_GetModuleDict(), "ipykernel") == nullptr)
      return;
    PySys_FormatStderr("\rtrackd: checking out: %s of %s   %s", HumanSize(done).c_str(),
                       HumanSize(total).c_str(), done == total ? "\n" : "");
  });
}

}  // namespace trackd
