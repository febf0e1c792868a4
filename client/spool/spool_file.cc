#include "client/spool/spool_file.h"

#include <unistd.h>

#include <cerrno>

namespace trackd {

SpoolFile::SpoolFile(File file, int flags) : path_(file.path()), flags_(flags) {
  idle_.Put(std::make_unique<File>(std::move(file)));
}

template <typename Use>
auto SpoolFile::With(Use use) {
  using Result = std::invoke_result_t<Use, const File&>;
  std::unique_ptr<File> file = idle_.Take();
  if (!file) {
    StatusOr<File> opened = File::Open(path_, flags_);
    if (!opened.ok()) return Result(opened.status());
    file = std::make_unique<File>(*std::move(opened));
  }
  Result result = use(*file);
  idle_.Put(std::move(file));
  return result;
}

Status SpoolFile::Write(int64_t offset, std::string_view bytes) {
  return With([&](const File& file) { return file.Write(offset, bytes); });
}

StatusOr<std::string> SpoolFile::Read(int64_t offset, size_t size) {
  return With([&](const File& file) { return file.Read(offset, size); });
}

Status SpoolFile::Truncate(int64_t size) {
  return With([&](const File& file) {
    return ftruncate(file.fd(), size) == 0 ? OkStatus() : FileError("shorten", path_, errno);
  });
}

}  // namespace trackd
