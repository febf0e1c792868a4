#include "client/library/files/code_files.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"

namespace trackd {
namespace {

// One file for each 2.5 KiB of the limit: 20,480 by default.
constexpr int64_t kBytesPerFile = 2560;
constexpr int64_t kFewestFiles = 1000;
constexpr size_t kNamesShown = 3;

std::string FullestFolder(const std::vector<SourceFile>& files) {
  std::map<std::string, int64_t> counts;
  for (const SourceFile& file : files) ++counts[file.place.substr(0, file.place.find('/'))];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

void LeaveOutLargest(std::vector<SourceFile>& files, int64_t limit,
                     std::vector<std::string>& losses) {
  int64_t total = 0;
  for (const SourceFile& file : files) total += file.size;
  if (total <= limit) return;
  std::vector<SourceFile> largest = files;
  std::ranges::stable_sort(largest, {}, [](const SourceFile& file) { return -file.size; });
  std::set<std::string> left_out;
  std::vector<std::string> names;
  for (int64_t rest = total; rest > limit;) {
    const SourceFile& file = largest[left_out.size()];
    left_out.insert(file.place);
    rest -= file.size;
    if (names.size() < kNamesShown)
      names.push_back(fmt::format("{} ({})", Quoted(file.place), HumanSize(file.size)));
  }
  std::erase_if(files, [&](const SourceFile& file) { return left_out.contains(file.place); });
  losses.push_back(fmt::format(
      "the code takes {}, above the limit of {}, so its snapshot lacks {}{}; list files that are "
      "not code in .trackdignore, or raise TRACKD_CODE_LIMIT",
      HumanSize(total), HumanSize(limit), fmt::join(names, ", "),
      left_out.size() > names.size() ? fmt::format(" and {} more", left_out.size() - names.size())
                                     : ""));
}

// Each folder comes just before its content.
void LeaveOutEmptyFolders(std::vector<SourceFile>& files) {
  std::vector<SourceFile> kept;
  for (SourceFile& file : std::views::reverse(files)) {
    if (!S_ISDIR(file.mode) || (!kept.empty() && kept.back().place.starts_with(file.place + "/")))
      kept.push_back(std::move(file));
  }
  std::ranges::reverse(kept);
  files = std::move(kept);
}

}  // namespace

StatusOr<std::vector<SourceFile>> ListCodeFiles(const Path& root, CodeRules& rules, int64_t limit,
                                                std::vector<std::string>& losses) {
  const int64_t most_files = std::max(limit / kBytesPerFile, kFewestFiles);
  std::vector<SourceFile> files;
  const auto takes = [&](const SourceFile& file) -> StatusOr<bool> {
    if (std::ssize(files) >= most_files) {
      return Invalid(
          "it has more than {} files, many in {}; list files that are not code in .trackdignore, "
          "or raise TRACKD_CODE_LIMIT",
          most_files, Quoted(FullestFolder(files)));
    }
    if (!rules.Takes(file)) return false;
    if (S_ISLNK(file.mode) ||
        access(file.path.c_str(), S_ISDIR(file.mode) ? R_OK | X_OK : R_OK) == 0)
      return true;
    if (losses.size() < kNamesShown)
      losses.push_back(fmt::format("the snapshot of the code lacks {}, which cannot be read",
                                   Quoted(file.place)));
    return false;
  };
  RETURN_IF_ERROR(ListSourceFiles({.path = root}, takes, files));
  if (rules.follows_git()) LeaveOutEmptyFolders(files);
  LeaveOutLargest(files, limit, losses);
  return files;
}

}  // namespace trackd
