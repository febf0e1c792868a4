#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/file.h"
#include "client/spool/console_file.h"
#include "client/spool/known_secrets.h"

namespace trackd {

// Stands between a child's standard output and error and ours, and keeps a copy of both in a file.
// Where ours is a terminal, the child gets one too, so it buffers and draws as it would without us.
class Console {
 public:
  // Leaves the child our own descriptors, and copies nothing.
  Console() = default;

  // `inbox` must outlive it.
  static StatusOr<Console> Open(ConsoleFile copy, SecretsInbox& inbox);

  // For Child::Start. Call ChildHasStarted afterwards.
  std::map<int, int> redirections() const;
  void ChildHasStarted();

  // Readable when Pump has something to do.
  std::vector<int> fds() const;

  // Passes on some of what the child has written. Waits only if our own output does.
  void Pump();

  void CopyWindowSize() const;
  // Completes the copy.
  void Finish() { Copy("", ConsoleFile::Stream::kOutput); }

 private:
  struct Channel {
    // Our descriptors that it serves: both, if they lead to one place, so that their order is kept.
    std::vector<int> outputs;
    Descriptor from_child;
    Descriptor childs_end;
  };

  Console(ConsoleFile copy, SecretsInbox& inbox) : copy_(std::move(copy)), inbox_(&inbox) {}

  void Copy(std::string_view bytes, ConsoleFile::Stream stream);
  Status AddChannel(std::vector<int> outputs);

  std::optional<ConsoleFile> copy_;
  SecretsInbox* inbox_ = nullptr;
  std::vector<Channel> channels_;
};

}  // namespace trackd
