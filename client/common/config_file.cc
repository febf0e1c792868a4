#include "client/common/config_file.h"

#include <toml++/toml.h>

#include <algorithm>

#include "base/text.h"

namespace trackd {
namespace {

// Anybody can put a file into a folder like /tmp, and with it send others' data elsewhere.
bool IsPublic(const Path& folder) {
  const StatusOr<struct stat> info = Stat(folder);
  return info.ok() && (info->st_mode & S_ISVTX) != 0 && (info->st_mode & S_IWOTH) != 0;
}

std::optional<std::string> TextOfNode(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return fmt::to_string(flag->get());
  if (const auto* whole = node.as_integer()) return fmt::to_string(whole->get());
  if (const auto* number = node.as_floating_point()) return fmt::to_string(number->get());
  return std::nullopt;
}

}  // namespace

std::optional<Path> FindProjectConfigFile(const Path& folder) {
  for (Path above = RealPath(folder); above.has_filename(); above = above.parent_path()) {
    if (Exists(above / kConfigFileName) && !IsPublic(above)) return above / kConfigFileName;
  }
  return std::nullopt;
}

StatusOr<std::vector<ConfigEntry>> ReadConfigFile(const Path& file) {
  ASSIGN_OR_RETURN(const struct stat info, Stat(file));
  // A repository may hold a link to a device that never ends.
  if (!S_ISREG(info.st_mode)) return Invalid("{} is not a regular file; remove it", file.native());
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(file));
  if (!IsUtf8(text)) return Invalid("{} is not UTF-8; save it as UTF-8", file.native());
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) {
    return Invalid(
        R"({}, line {}: {}; write settings as in server = "host:7878" or offline = true)",
        file.native(), parsed.error().source().begin.line, parsed.error().description());
  }
  std::vector<ConfigEntry> entries;
  for (const auto& [key, node] : parsed.table()) {
    const int64_t line = key.source().begin.line;
    if (node.is_table()) {
      return Invalid("{}, line {}: remove the heading [{}]; settings go at the top", file.native(),
                     line, Printable(key.str()));
    }
    entries.push_back({std::string(key.str()), TextOfNode(node), node.is_string(), line});
  }
  std::ranges::sort(entries, {}, &ConfigEntry::line);
  return entries;
}

}  // namespace trackd
