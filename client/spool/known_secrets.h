// The values that this process has found to be secret in its command line, its params and its
// environment. They are then blanked wherever else they turn up, and are never written to a disk.
// The functions take no lock, so any thread may call them, also after a fork.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "client/spool/spool.h"

namespace trackd {

// The result stays valid, but does not grow.
std::span<const std::string> KnownSecrets();

// Keeps 1,000 at most.
void RememberSecrets(const std::vector<std::string>& values);

// Blanks prose: the known secrets, and those that it shows by itself.
std::string WithoutSecrets(std::string text);

// `track run` stores its program's output, but only the program sees its own params. So the program
// passes its secrets on, through a named pipe in the run's folder.
class SecretsInbox {
 public:
  // Receives nothing where the file system has no named pipes.
  explicit SecretsInbox(const RunFolder& run);
  SecretsInbox(const SecretsInbox&) = delete;
  SecretsInbox& operator=(const SecretsInbox&) = delete;
  ~SecretsInbox();

  // Remembers what has come. Never waits.
  void Receive();

 private:
  const Path path_;
  Descriptor pipe_;
  // The start of a value whose end has not been read.
  std::string unfinished_;
};

}  // namespace trackd
