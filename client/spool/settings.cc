#include "client/spool/settings.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "storage/base/address.h"
#include "storage/base/names.h"
#include "storage/base/text.h"

namespace trackd {
namespace {

std::optional<std::string> FromPasswordFile(char* passwd::* field) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? std::optional<std::string>(entry.*field) : std::nullopt;
}

StatusOr<Path> UserFolder(const char* variable, std::string_view below_home) {
  if (const auto folder = GetEnv(variable); folder && folder->starts_with('/')) {
    return RealPath(Path(*folder) / "trackd");
  }
  std::optional<std::string> home = GetEnv("HOME");
  if (!home) home = FromPasswordFile(&passwd::pw_dir);
  if (!home) return Invalid("there is no home folder; set HOME or {}", variable);
  return RealPath(Path(*home) / below_home / "trackd");
}

}  // namespace

std::optional<std::string> GetEnv(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string Destination::Describe() const {
  return Printable(address.empty() ? "the embedded server for " + embedded_data
                                   : "the server at " + address);
}

StatusOr<std::optional<Destination>> ConfiguredDestination(const std::string& address) {
  const std::optional<std::string> given = address.empty() ? GetEnv("TRACKD_SERVER") : address;
  if (!given) return std::nullopt;
  RETURN_IF_ERROR(CheckAddress(address.empty() ? "TRACKD_SERVER" : "the server", *given));
  if (!given->starts_with("unix:")) return Destination{.address = *given};
  return Destination{.address = "unix:" + RealPath(given->substr(5)).native()};
}

StatusOr<Destination> ChooseDestination(const std::string& address) {
  ASSIGN_OR_RETURN(const std::optional<Destination> configured, ConfiguredDestination(address));
  if (configured) return *configured;
  ASSIGN_OR_RETURN(const Path data, UserFolder("XDG_DATA_HOME", ".local/share"));
  return Destination{.embedded_data = data};
}

StatusOr<Path> SpoolFolder() {
  if (const auto folder = GetEnv("TRACKD_SPOOL")) return RealPath(*folder);
  ASSIGN_OR_RETURN(const Path state, UserFolder("XDG_STATE_HOME", ".local/state"));
  return state / "spool";
}

StatusOr<Path> CacheFolder() { return UserFolder("XDG_CACHE_HOME", ".cache"); }

StatusOr<bool> IsOffline() {
  const std::string value = GetEnv("TRACKD_OFFLINE").value_or("0");
  if (value == "1" || value == "true" || value == "True") return true;
  if (value == "0" || value == "false" || value == "False") return false;
  return Invalid("TRACKD_OFFLINE is {}; set it to 1 or 0", Quoted(value));
}

StatusOr<Seconds> ExitTimeout() {
  const std::string value = GetEnv("TRACKD_EXIT_TIMEOUT").value_or("30");
  const std::optional<double> seconds = ParseNumber<double>(value);
  if (seconds && *seconds >= 0) return Seconds(*seconds);
  return Invalid("TRACKD_EXIT_TIMEOUT is {}; set it to a number of seconds", Quoted(value));
}

std::string DefaultProject(const Path& folder) {
  if (auto project = GetEnv("TRACKD_PROJECT")) return *project;
  const Path start = RealPath(folder);
  Path root = start;
  while (root.has_filename() && !Exists(root / ".git")) root = root.parent_path();
  const std::string name = ToUtf8((root.has_filename() ? root : start).filename().native());
  return name.empty() ? "default" : std::string(Utf8Prefix(name, kMaxLabelBytes));
}

std::string UserName() {
  if (auto name = GetEnv("USER")) return *name;
  return FromPasswordFile(&passwd::pw_name).value_or(std::to_string(getuid()));
}

}  // namespace trackd
