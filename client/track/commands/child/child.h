// A program that `track` runs in the foreground. While a Child exists, the signals that end or
// prompt a job are forwarded to it instead of acting on this process. It is killed if this process
// is killed. Start it before any other thread, and use it only on the thread that started it.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace trackd {

// While one exists, the signals that end or prompt a job go to it instead of to this process; and
// it is killed if this process is. Start it before any thread, and keep to the thread that did.
class Child {
 public:
  // Call this first if threads must start before the child does.
  static void BlockSignals();

  // `redirections` maps each descriptor of the child to the descriptor of ours that it should be.
  // NotFound: there is no such program.
  static StatusOr<Child> Start(const std::vector<std::string>& command,
                               const std::map<int, int>& redirections = {});

  // Readable when Poll has something to do.
  int fd() const { return signals_.get(); }

  struct News {
    bool window_changed = false;
    // The status from waitpid, once the child has ended. Signals then act on this process again.
    std::optional<int> status;
  };

  // Forwards pending signals to the child. Never waits.
  News Poll();

 private:
  Child(pid_t pid, Descriptor signals) : pid_(pid), signals_(std::move(signals)) {}

  pid_t pid_;
  Descriptor signals_;
};

// Ends this process with the exit code or signal in `status`, which is a result of waitpid.
[[noreturn]] void ExitLike(int status);

}  // namespace trackd
