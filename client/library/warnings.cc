#include "client/library/warnings.h"

#include <unistd.h>

#include "base/text.h"

namespace trackd {

void Warnings::Say(const std::string& text) const {
  if (sink_) return sink_(Printable(text));
  // Not through stdio, whose lock a fork may have left held.
  const std::string line = "trackd: " + Printable(text) + "\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

void Warnings::SayOnce(const std::string& text) {
  const size_t hash = std::hash<std::string>()(text) | 1;
  for (std::atomic<size_t>& slot : said_) {
    size_t found = 0;
    if (slot.compare_exchange_strong(found, hash)) return Say(text);
    if (found == hash) return;
  }
}

}  // namespace trackd
