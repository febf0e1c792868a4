#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/file.h"
#include "base/secrets/blanking.h"
#include "client/spool/manifests.h"
#include "client/spool/spool.h"
#include "client/spool/spool_file.h"

namespace trackd {

// Keeps a copy of all of a process's output among its run's files. When a progress bar redraws its
// line, the copy keeps one state every few seconds, and the last one. Secrets are blanked. Forked
// children append to the same file. Not thread-safe.
class ConsoleFile {
 public:
  enum class Stream : uint8_t { kOutput, kError };

  ConsoleFile(const RunFolder& run, const WriterManifest& writer);

  // Returns an error only once, when copying stops permanently. Empty `bytes` flush what is held
  // back. A secret is found even if it is split between writes to one stream, with writes to the
  // other stream in between.
  Status Append(std::string_view bytes, Stream stream = Stream::kOutput);

 private:
  std::string Blanked(std::string_view bytes, Stream stream);
  Status Write(std::string_view bytes);

  Path path_;
  std::optional<SpoolFile> file_;
  Stopwatch since_check_;
  int64_t size_ = 0;
  bool stopped_ = false;
  std::string held_redraw_;
  Stream redraw_stream_ = Stream::kOutput;
  std::array<StreamBlanker, 2> blankers_;
  std::optional<Stopwatch> since_redraw_;
};

}  // namespace trackd
