#include "client/spool/journal_format.h"

#include "base/text.h"

namespace trackd::journal {
namespace {

constexpr std::string_view kSuffix = ".journal";

}  // namespace

Path SegmentPath(const Path& folder, int64_t start) {
  return folder / fmt::format("{:016}{}", start, kSuffix);
}

StatusOr<std::vector<int64_t>> ListSegments(const Path& folder) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(folder));
  std::vector<int64_t> starts;
  for (const std::string_view name : names) {
    if (!name.ends_with(kSuffix)) continue;
    const auto start = ParseNumber<int64_t>(name.substr(0, name.size() - kSuffix.size()));
    if (start) starts.push_back(*start);
  }
  return starts;
}

Status RemoveSegmentsUpTo(const Path& folder, int64_t position) {
  ASSIGN_OR_RETURN(const std::vector<int64_t> starts, ListSegments(folder));
  for (size_t i = 0; i + 1 < starts.size() && starts[i + 1] <= position; ++i) {
    RETURN_IF_ERROR(RemoveAll(SegmentPath(folder, starts[i])));
  }
  return OkStatus();
}

}  // namespace trackd::journal
