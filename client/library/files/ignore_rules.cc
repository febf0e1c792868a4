#include "client/library/files/ignore_rules.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "base/text.h"

namespace trackd {
namespace {

constexpr std::string_view kAnyFolders = "**";

// Goes back only to the last "**", so no pattern can make this slow.
bool Matches(const std::vector<std::string>& pattern, std::span<const std::string> path) {
  size_t next = 0;
  std::optional<std::pair<size_t, size_t>> retry;
  for (size_t at = 0; at < path.size();) {
    if (next < pattern.size() && pattern[next] == kAnyFolders) {
      retry = {++next, at};
    } else if (next < pattern.size() && fnmatch(pattern[next].c_str(), path[at].c_str(), 0) == 0) {
      ++next;
      ++at;
    } else if (retry) {
      next = retry->first;
      at = ++retry->second;
    } else {
      return false;
    }
  }
  return next == pattern.size();
}

}  // namespace

void IgnoreRules::Add(std::string_view folder, std::string_view lines) {
  for (std::string_view line : Split(lines, '\n')) {
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
    if (line.starts_with('#')) continue;
    Pattern pattern{.folder = std::string(folder),
                    .negated = line.starts_with('!'),
                    .only_folders = line.ends_with('/')};
    if (pattern.negated) line.remove_prefix(1);
    if (pattern.only_folders) line.remove_suffix(1);
    if (line.empty()) continue;
    if (line.find('/') == std::string_view::npos) pattern.parts.emplace_back(kAnyFolders);
    if (line.starts_with('/')) line.remove_prefix(1);
    for (const std::string_view part : Split(line, '/')) pattern.parts.emplace_back(part);
    // "a/**" is what lies in a, but not a.
    if (pattern.parts.back() == kAnyFolders) pattern.parts.emplace_back("*");
    patterns_.push_back(std::move(pattern));
  }
}

IgnoreRules::Verdict IgnoreRules::Judge(std::string_view path, bool is_folder) const {
  const std::vector<std::string_view> views = Split(path, '/');
  const std::vector<std::string> parts(views.begin(), views.end());
  for (const Pattern& pattern : std::views::reverse(patterns_)) {
    if ((pattern.only_folders && !is_folder) || !path.starts_with(pattern.folder)) continue;
    if (!Matches(pattern.parts, std::span(parts).subspan(std::ranges::count(pattern.folder, '/'))))
      continue;
    if (!pattern.negated) return Verdict::kIgnored;
    return pattern.parts.back().find_first_of("*?[") == std::string::npos ? Verdict::kTakenByName
                                                                          : Verdict::kTaken;
  }
  return Verdict::kNone;
}

}  // namespace trackd
