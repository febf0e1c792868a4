#include "client/library/writing/edits.h"

#include "client/spool/known_secrets.h"

namespace trackd {
namespace {

std::vector<std::string> AsList(const std::optional<std::string>& text) {
  return text ? std::vector{WithoutSecrets(*text)} : std::vector<std::string>();
}

}  // namespace

EditManifest ToManifest(const Edit& edit) {
  EditManifest manifest{.add_labels = edit.add_labels,
                        .remove_labels = edit.remove_labels,
                        .notes = AsList(edit.notes),
                        .name = AsList(edit.name),
                        .group = AsList(edit.group),
                        .summary = edit.summary};
  for (const auto& [name, x, goal] : edit.definitions)
    manifest.definitions.push_back({name, x, !goal ? 0 : goal == Goal::kMinimize ? 1 : 2});
  return manifest;
}

}  // namespace trackd
