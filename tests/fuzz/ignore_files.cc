#include "base/names.h"
#include "client/library/files/ignore_rules.h"
#include "tests/fuzz/targets.h"

namespace trackd::fuzz {
namespace {

std::string PatternFor(std::string_view path) {
  std::string pattern = "/";
  for (const char c : path) pattern += c == '/' ? std::string{c} : std::string{'\\', c};
  return pattern;
}

// The parts are an ignore file and a path.
void Run(std::string_view input) {
  const std::vector<std::string_view> parts = Parts(input);
  const std::string_view path = parts.back();
  if (!CheckRelativePath("path", path).ok() || path.find('\n') != std::string_view::npos) return;
  IgnoreRules rules;
  rules.Add("", parts.front());
  const bool ignored = rules.Ignores(path, /*is_folder=*/true);

  // In a sub-folder, the same file says the same of the same path there.
  IgnoreRules below;
  below.Add("sub/", parts.front());
  Require(below.Ignores("sub/" + std::string(path), /*is_folder=*/true) == ignored);

  // A last line that spells out the path overrules all others.
  rules.Add("", (ignored ? "!" : "") + PatternFor(path));
  Require(rules.Ignores(path, /*is_folder=*/true) != ignored);
}

}  // namespace

Target IgnoreFiles() {
  const std::string file = "# note\n*.py[co]\n/build/\n!keep.pyc\ndata/**/raw\n\\#a\\ \nout/**\n";
  return {"ignore_files",
          Run,
          {Joined({file, "src/a.pyc"}), Joined({file, "data/x/y/raw"}), Joined({file, "#a "}),
           Joined({file, "keep.pyc"})}};
}

}  // namespace trackd::fuzz
