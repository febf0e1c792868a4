#include "base/names.h"

#include "base/text.h"

namespace trackd {
namespace {

Status CheckBytes(std::string_view what, std::string_view text, size_t limit) {
  if (text.size() > limit) {
    return Invalid("{} {} has {} bytes; shorten it to {} or fewer", what, Quoted(text), text.size(),
                   limit);
  }
  if (text.find('\0') != std::string_view::npos) {
    return Invalid("{} {} contains a NUL character; remove it", what, Quoted(text));
  }
  return OkStatus();
}

Status CheckText(std::string_view what, std::string_view text, size_t limit) {
  if (!IsUtf8(text)) return Invalid("{} {} is not valid UTF-8; rename it", what, Quoted(text));
  return CheckBytes(what, text, limit);
}

}  // namespace

Status CheckLabel(std::string_view what, std::string_view label) {
  return CheckText(what, label, kMaxLabelBytes);
}

Status CheckAlias(std::string_view alias) {
  if (alias.empty() || alias == "latest" || alias == "best" || ParseNumber<int64_t>(alias) ||
      alias.find('@') != std::string_view::npos) {
    return Invalid(
        R"({} cannot be an alias; give a word without "@" that is not "latest", "best" or a number)",
        Quoted(alias));
  }
  return CheckLabel("the alias", alias);
}

Status CheckTag(std::string_view what, std::string_view tag) {
  if (tag.empty()) return Invalid("a {} is empty; give it a name", what);
  return CheckText(what, tag, kMaxTagBytes);
}

Status CheckParam(std::string_view name, std::string_view json) {
  RETURN_IF_ERROR(CheckTag("param name", name));
  if (json.size() > kMaxParamBytes) {
    return Invalid("param {} is too large ({}); keep it under {}, or log it as a file",
                   Quoted(name), HumanSize(std::ssize(json)), HumanSize(kMaxParamBytes));
  }
  return IsUtf8(json) ? OkStatus() : Invalid("param {} is not valid UTF-8", Quoted(name));
}

Status CheckTreeEntries(size_t count) {
  if (count <= kMaxTreeEntries) return OkStatus();
  return Invalid("there are more than {} files; put them into an archive", kMaxTreeEntries);
}

Status CheckRank(int32_t rank, int32_t world_size) {
  constexpr int32_t kMaxRanks = 1 << 20;
  if (world_size < 0 || world_size > kMaxRanks) {
    return Invalid("the world size is {}; give 1 to {}", world_size, kMaxRanks);
  }
  const int32_t limit = world_size > 0 ? world_size : kMaxRanks;
  return rank >= 0 && rank < limit ? OkStatus()
                                   : Invalid("the rank is {}; give 0 to {}", rank, limit - 1);
}

Status CheckMode(std::string_view mode) {
  if (mode.empty()) return OkStatus();
  RETURN_IF_ERROR(CheckText("mode", mode, kMaxTagBytes));
  return CheckRelativePath("mode", mode);
}

Status CheckRelativePath(std::string_view what, std::string_view path) {
  RETURN_IF_ERROR(CheckBytes(what, path, kMaxPathBytes));
  for (const std::string_view part : Split(path, '/')) {
    if (part.empty() || part == "." || part == "..") {
      return Invalid(
          R"({} {} must be a relative path like "a/b", without empty, "." or ".." parts)", what,
          Quoted(path));
    }
  }
  return OkStatus();
}

}  // namespace trackd
