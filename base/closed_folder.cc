#include "base/closed_folder.h"

#include <grp.h>
#include <pwd.h>

#include <vector>

namespace trackd {
namespace {

// A user's own group has the user's name.
bool IsOwnGroup(uid_t user_id, gid_t group_id) {
  constexpr size_t kEntryBytes = 16 << 10;
  std::vector<char> user_texts(kEntryBytes);
  std::vector<char> group_texts(kEntryBytes);
  passwd user_entry{};
  group group_entry{};
  passwd* found_user = nullptr;
  group* found_group = nullptr;
  getpwuid_r(user_id, &user_entry, user_texts.data(), kEntryBytes, &found_user);
  getgrgid_r(group_id, &group_entry, group_texts.data(), kEntryBytes, &found_group);
  // A container may run under numbers that have no names.
  if (found_user == nullptr || found_group == nullptr) return user_id == group_id;
  return std::string_view(found_user->pw_name) == found_group->gr_name;
}

}  // namespace

void CloseToOtherUsers(const Path& folder) {
  const StatusOr<struct stat> info = Stat(folder);
  if (!info.ok() || (info->st_mode & S_IRWXO) == 0) return;
  const mode_t closed = IsOwnGroup(info->st_uid, info->st_gid) ? S_IRWXO : S_IRWXG | S_IRWXO;
  chmod(folder.c_str(), info->st_mode & ALLPERMS & ~closed);
}

Status MakeClosedFolder(const Path& folder) {
  const bool is_new = IsGone(folder);
  RETURN_IF_ERROR(MakeDirectories(folder));
  if (is_new) CloseToOtherUsers(folder);
  return OkStatus();
}

}  // namespace trackd
