#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"
#include "client/common/idle_place.h"

namespace trackd {

// A file of the spool that is written again and again. A training process has few descriptors to
// spare, so only some of these files stay open, and the others are opened again when they are used.
// Not thread-safe.
class SpoolFile {
 public:
  // Takes over an open file. It is opened again with `flags`, which are those of open(2).
  SpoolFile(File file, int flags);

  const Path& path() const { return path_; }

  // As in File. NotFound: the file was deleted while it was closed.
  Status Write(int64_t offset, std::string_view bytes);
  StatusOr<std::string> Read(int64_t offset, size_t size);
  Status Truncate(int64_t size);

  // Gives up the descriptor until the file is next used.
  void Close() { idle_.Clear(); }

 private:
  static constexpr size_t kMostOpen = 32;

  template <typename Use>
  auto With(Use use);

  Path path_;
  int flags_;
  IdlePlace<File, kMostOpen> idle_;
};

}  // namespace trackd
