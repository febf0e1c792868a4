#include "client/cli/target_folder.h"

namespace trackd {
namespace {

using std::filesystem::file_type;

file_type TypeAt(const Path& path) {
  std::error_code ignored;
  return std::filesystem::symlink_status(path, ignored).type();
}

file_type TypeOf(TargetFolder::Kind kind) {
  if (kind == TargetFolder::Kind::kFile) return file_type::regular;
  return kind == TargetFolder::Kind::kDirectory ? file_type::directory : file_type::symlink;
}

}  // namespace

StatusOr<bool> TargetFolder::Check(const std::string& path, Kind kind,
                                   absl::FunctionRef<bool(const Path&)> is_same) const {
  const Path full = root_ / path;
  Path current = root_;
  for (const Path& part : Path(path)) {
    current /= part;
    const file_type found = TypeAt(current);
    if (found == file_type::not_found) return true;
    const bool is_last = current == full;
    if (found == (is_last ? TypeOf(kind) : file_type::directory) && (!is_last || is_same(full)))
      continue;
    if (found == file_type::directory) {
      return Error(StatusCode::kAlreadyExists,
                   "{} is a folder, but the checkout has a file there; move it away",
                   current.native());
    }
    if (force_) return true;
    return Error(StatusCode::kAlreadyExists,
                 "{} exists and differs; give --force to replace it, or another -o",
                 current.native());
  }
  return false;
}

StatusOr<Path> TargetFolder::Prepare(const std::string& path, Kind kind) const {
  RETURN_IF_ERROR(MakeDirectories(root_));
  Path full = root_ / path;
  Path current = root_;
  for (const Path& part : Path(path)) {
    current /= part;
    const Kind wanted = current == full ? kind : Kind::kDirectory;
    // A file is replaced by a rename, which follows no link.
    if (wanted == Kind::kFile || TypeAt(current) == file_type::directory) continue;
    std::error_code error;
    if (force_) std::filesystem::remove(current, error);
    if (wanted == Kind::kDirectory && mkdir(current.c_str(), ACCESSPERMS) != 0) {
      return FileError("create the folder", current, errno);
    }
  }
  return full;
}

}  // namespace trackd
