#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/file.h"
#include "client/spool/console_file.h"
#include "client/spool/known_secrets.h"

namespace trackd {

// Relays a child's standard output and error to ours, and copies both to a file. If our stream is a
// terminal, the child gets a terminal too, so it buffers and draws as it would if run directly.
class Console {
 public:
  // Creates a console that copies nothing, and lets the child inherit our descriptors.
  Console() = default;

  // `inbox` must outlive it.
  static StatusOr<Console> Open(ConsoleFile copy, SecretsInbox& inbox);

  // For Child::Start. Call ChildHasStarted afterwards.
  std::map<int, int> redirections() const;
  void ChildHasStarted();

  // Readable when Pump has something to do.
  std::vector<int> fds() const;

  // Relays some of what the child has written. Blocks only if our own output blocks.
  void Pump();

  void CopyWindowSize() const;
  // Completes the copy.
  void Finish() { Copy("", ConsoleFile::Stream::kOutput); }

 private:
  struct Channel {
    // The descriptors of ours that this channel writes to. If standard output and error go to the
    // same place, one channel serves both, to keep their order.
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
