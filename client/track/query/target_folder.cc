#include "client/track/query/target_folder.h"

namespace trackd {
namespace {

using std::filesystem::file_type;

file_type TypeAt(const Path& path) {
  std::error_code ignored;
  return std::filesystem::symlink_status(path, ignored).type();
}

// The folders above `path`, from the top, and then `path`.
std::vector<std::string_view> Prefixes(std::string_view path) {
  std::vector<std::string_view> prefixes;
  for (size_t slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/', slash + 1))
    prefixes.push_back(path.substr(0, slash));
  prefixes.push_back(path);
  return prefixes;
}

}  // namespace

StatusOr<bool> TargetFolder::Check(const std::string& path, Kind kind,
                                   absl::FunctionRef<bool(const Path&)> is_same) {
  for (const std::string_view prefix : Prefixes(path)) {
    const Kind wanted = prefix.size() == path.size() ? kind : Kind::kDirectory;
    if (wanted == Kind::kDirectory && folders_.contains(prefix)) continue;
    const Path full = root_ / prefix;
    const file_type found = TypeAt(full);
    if (found == file_type::not_found) return true;
    std::error_code ignored;
    if (wanted == Kind::kDirectory &&
        (found == file_type::directory ||
         (links_ == Links::kFollowToFolders && is_directory(full, ignored) &&
          !IsWithin(RealPath(full), RealPath(full.parent_path()))))) {
      folders_.emplace(prefix);
      continue;
    }
    if (found == file_type::directory) {
      return MakeError(StatusCode::kAlreadyExists,
                       "{} is a folder, but the checkout has a file there; move it away",
                       full.native());
    }
    const bool same_kind =
        wanted != Kind::kDirectory &&
        found == (wanted == Kind::kFile ? file_type::regular : file_type::symlink);
    if (same_kind && is_same(full)) return false;
    replaced_.emplace(prefix);
    return true;
  }
  return false;
}

Status TargetFolder::CheckNothingIsReplaced(std::string_view remedy) const {
  if (replaced_.empty()) return OkStatus();
  const std::string first = root_ / *replaced_.begin();
  return MakeError(StatusCode::kAlreadyExists, "{}; give {}, or another folder",
                   replaced_.size() == 1 ? first + " exists and differs"
                                         : fmt::format("{} and {} more exist and differ", first,
                                                       replaced_.size() - 1),
                   remedy);
}

StatusOr<Path> TargetFolder::Prepare(const std::string& path, Kind kind) {
  if (folders_.emplace("").second) RETURN_IF_ERROR(MakeDirectories(root_));
  for (const std::string_view prefix : Prefixes(path)) {
    const Kind wanted = prefix.size() == path.size() ? kind : Kind::kDirectory;
    // A file is replaced by a rename, which follows no link.
    if (wanted == Kind::kFile || folders_.contains(prefix)) continue;
    const Path full = root_ / prefix;
    if (replaced_.contains(std::string(prefix))) unlink(full.c_str());
    if (wanted != Kind::kDirectory) continue;
    // Several ranks may be restoring to one folder.
    if (mkdir(full.c_str(), ACCESSPERMS) != 0 &&
        (errno != EEXIST || TypeAt(full) != file_type::directory))
      return FileError("create the folder", full, errno);
    folders_.emplace(prefix);
  }
  return root_ / path;
}

}  // namespace trackd
