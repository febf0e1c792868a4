#pragma once

#include <absl/cleanup/cleanup.h>
#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include "base/status.h"

namespace trackd {

// During its shutdown, Python ends a daemon thread that asks for the GIL by unwinding its stack,
// which would abort the process at the first destructor. This makes such a thread sleep instead.
template <typename Call>
void OrSleepForEver(Call call) {
  try {
    call();
  } catch (abi::__forced_unwind&) {
    while (true) pause();
  }
}

template <typename Call>
void WithGil(Call call) {
  OrSleepForEver([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    call();
    PyGILState_Release(state);
  });
}

// Runs `call` with the GIL released. Then raises any exception that a signal handler has raised.
template <typename Call>
auto WithoutGil(Call call) {
  auto result = [&] {
    const absl::Cleanup take_back = [state = PyEval_SaveThread()] {
      OrSleepForEver([&] { PyEval_RestoreThread(state); });
    };
    return call();
  }();
  if (PyErr_Occurred() != nullptr) throw nanobind::python_error();
  return result;
}

}  // namespace trackd
