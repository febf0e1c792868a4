#include "base/home.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>

#include "base/environment.h"

namespace trackd {
namespace {

// An empty name is this process's user.
std::optional<Path> ListedHomeOf(const std::string& user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  if (user.empty()) {
    getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &found);
  } else {
    getpwnam_r(user.c_str(), &entry, buffer.data(), buffer.size(), &found);
  }
  return found != nullptr ? std::optional<Path>(entry.pw_dir) : std::nullopt;
}

}  // namespace

std::optional<Path> HomeFolder() {
  if (const std::optional<std::string> home = GetEnv("HOME")) return *home;
  return ListedHomeOf("");
}

Path ExpandHome(const Path& path) {
  const std::string& text = path.native();
  if (!text.starts_with('~')) return path;
  const size_t slash = std::min(text.find('/'), text.size());
  const std::optional<Path> home =
      slash == 1 ? HomeFolder() : ListedHomeOf(text.substr(1, slash - 1));
  return home ? Path(home->native() + text.substr(slash)) : path;
}

}  // namespace trackd
