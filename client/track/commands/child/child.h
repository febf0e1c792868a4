// A program that `track` runs in the foreground, and stands in for.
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

  // `redirections` gives, for descriptors of the child, the ones of ours that they become.
  // NotFound: there is no such program.
  static StatusOr<Child> Start(const std::vector<std::string>& command,
                               const std::map<int, int>& redirections = {});

  // Readable when Poll has something to do.
  int fd() const { return signals_.get(); }

  struct News {
    bool window_changed = false;
    // As from waitpid, once the child has ended. Signals then act on this process again.
    std::optional<int> status;
  };

  // Passes on the signals that have come. Never waits.
  News Poll();

 private:
  Child(pid_t pid, Descriptor signals) : pid_(pid), signals_(std::move(signals)) {}

  pid_t pid_;
  Descriptor signals_;
};

// Ends this process in the way that `status`, as from waitpid, describes.
[[noreturn]] void ExitLike(int status);

}  // namespace trackd
