// The secrets that this process has found in its command line, its params and its environment. They
// are blanked wherever else they appear, and are never written to disk. The functions take no lock,
// so any thread may call them, even after a fork.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "client/spool/spool.h"

namespace trackd {

// The result stays valid, but does not include secrets that are added later.
std::span<const std::string> KnownSecrets();

// Keeps 1,000 at most.
void RememberSecrets(const std::vector<std::string>& values);

// Blanks the known secrets in free text, and any that can be recognised from the text alone.
std::string WithoutSecrets(std::string text);

// `track run` stores its program's output, but only the program knows its own params. The program
// therefore sends its secrets to `track run`, through a named pipe in the run's folder.
class SecretsInbox {
 public:
  // Receives nothing where the file system has no named pipes.
  explicit SecretsInbox(const RunFolder& run);
  SecretsInbox(const SecretsInbox&) = delete;
  SecretsInbox& operator=(const SecretsInbox&) = delete;
  ~SecretsInbox();

  // Remembers the secrets that have arrived. Never waits.
  void Receive();

 private:
  const Path path_;
  Descriptor pipe_;
  // The start of a value whose end has not been read.
  std::string unfinished_;
};

}  // namespace trackd
