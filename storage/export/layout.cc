#include "storage/export/layout.h"

#include <algorithm>

#include "base/id.h"
#include "base/text.h"

namespace trackd {
namespace {

constexpr size_t kMaxNameBytes = 255;

// TensorBoard's Python loader fails for all runs if one folder has this in its name.
constexpr std::string_view kEventFileMark = "tfevents";

bool IsControl(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7F; }

// Whether `name` is that of one of the export's own folders, such as "rank-3".
bool IsNumbered(std::string_view name, std::string_view prefix) {
  return name.starts_with(prefix) && ParseNumber<uint64_t>(name.substr(prefix.size()));
}

// Writes as %XX only what would do harm, or be mistaken for such an escape.
std::string EscapedPart(std::string_view part, bool topmost) {
  const bool reserved = IsNumbered(part, "hparams-") ||
                        (topmost && (IsNumbered(part, "rank-") || IsNumbered(part, "projector-")));
  std::string out;
  for (size_t i = 0; i < part.size(); ++i) {
    const std::string_view rest = part.substr(i);
    const bool like_escape = rest.size() >= 3 && rest[0] == '%' &&
                             std::isxdigit(static_cast<unsigned char>(rest[1])) != 0 &&
                             std::isxdigit(static_cast<unsigned char>(rest[2])) != 0;
    const bool escape = IsControl(rest[0]) || like_escape || rest.starts_with(kEventFileMark) ||
                        (reserved && rest[0] == '-') || (i == 0 && (part == "." || part == ".."));
    out += escape ? fmt::format("%{:02X}", rest[0]) : std::string(1, rest[0]);
  }
  if (out.size() <= kMaxNameBytes) return out;
  return fmt::format("{}-{}", Utf8Prefix(out, 200), DerivedId({part}));
}

}  // namespace

std::string FolderName(std::string_view name) {
  std::string folder(name);
  std::ranges::replace_if(folder, [](char c) { return c == '/' || IsControl(c); }, '_');
  for (size_t at = 0; (at = folder.find(kEventFileMark, at)) != std::string::npos;) {
    folder.insert(at + 2, "-");
  }
  if (folder.empty() || folder.front() == '.') folder.insert(0, "_");
  return folder;
}

Path RankFolder(int32_t rank) { return rank == 0 ? Path() : Path(fmt::format("rank-{}", rank)); }

Path ModeFolder(int32_t rank, std::string_view mode) {
  Path folder = RankFolder(rank);
  for (const std::string_view part : Split(mode, '/')) {
    if (!part.empty()) folder /= EscapedPart(part, folder.empty());
  }
  return folder;
}

std::string ModeOf(std::string_view path) { return ToUtf8(Path(path).parent_path().native()); }

}  // namespace trackd
